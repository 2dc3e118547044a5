// A chart of the last two minutes.

import { startDrawing, themeValue } from '../common/canvas.js';

/** @typedef {{seconds: number, values: number[]}} Reading NaN stands for no value */

const SPAN_SECONDS = 120;
const SHORTEST_SPAN_SECONDS = 20;

/** Readings further apart were not taken, as the page was hidden. */
export const GAP_SECONDS = 5;

export class Chart {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {string[]} colors a custom property for each series
   * @param {number} leastTop the axis ends at this, doubled as often as needed
   * @param {(value: number) => string} format
   */
  constructor(canvas, colors, leastTop, format) {
    this.canvas = canvas;
    this.colors = colors;
    this.leastTop = leastTop;
    this.format = format;
    /** @type {Reading[]} */
    this.readings = [];
    canvas.hidden = false;
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  /** @param {Reading} reading */
  add(reading) {
    this.readings = this.readings.filter(({ seconds }) => seconds > reading.seconds - SPAN_SECONDS);
    this.readings.push(reading);
    this.draw();
  }

  /** The readings, in runs without a gap. */
  runs() {
    /** @type {Reading[][]} */
    const runs = [];
    this.readings.forEach((reading, i) => {
      if (!i || reading.seconds - this.readings[i - 1].seconds > GAP_SECONDS) runs.push([]);
      runs[runs.length - 1].push(reading);
    });
    return runs;
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const context = startDrawing(this.canvas, width, height);
    const now = this.readings.at(-1)?.seconds ?? 0;
    const span = Math.max(SHORTEST_SPAN_SECONDS, now - (this.readings[0]?.seconds ?? 0));
    const peak = Math.max(0, ...this.readings.flatMap(({ values }) => values.map((v) => v || 0)));
    let top = this.leastTop;
    while (top * 1.05 < peak) top *= 2;

    const [left, bottom] = [62, height - 19];
    const xOf = (/** @type {number} */ at) => width - ((now - at) / span) * (width - left);
    const yOf = (/** @type {number} */ value) => bottom - (value / top) * (bottom - 8);

    context.textAlign = 'right';
    for (const value of [0, top / 2, top]) {
      context.fillStyle = themeValue('--line');
      context.fillRect(left, Math.round(yOf(value)), width - left, 1);
      context.fillStyle = themeValue('--muted');
      context.fillText(this.format(value), left - 7, yOf(value));
    }
    context.fillText('now', width, height - 7);
    context.textAlign = 'left';
    context.fillText(`${Math.round(span)} s ago`, left, height - 7);

    context.lineWidth = 1.5;
    context.lineJoin = 'round';
    this.colors.forEach((color, series) => {
      context.strokeStyle = context.fillStyle = themeValue(color);
      for (const run of this.runs()) {
        context.beginPath();
        for (const { seconds, values } of run) context.lineTo(xOf(seconds), yOf(values[series]));
        context.stroke();
        context.lineTo(xOf(run[run.length - 1].seconds), bottom);
        context.lineTo(xOf(run[0].seconds), bottom);
        context.globalAlpha = 0.14;
        context.fill();
        context.globalAlpha = 1;
      }
    });
  }
}
