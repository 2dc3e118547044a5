// One chart of the history, with the ranges that are chosen in it.

import { startDrawing, themeValue } from '../common/canvas.js';

/** @import { Measure, Series, Span } from './series.js' */
/**
 * @typedef {object} Scene what both charts show
 * @property {Series} series
 * @property {Span} view
 * @property {(Span & {label: string, color: string})[]} marks
 * @property {number} [cursor]
 */

const LEFT = 58;
const TOP = 8;
const AXIS_HEIGHT = 19;
const TICK_DISTANCE = 90;
const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 21600];

/**
 * @param {number} time in Unix seconds
 * @param {'short' | 'medium'} [timeStyle] without the seconds, or with them
 */
export function formatClock(time, timeStyle = 'medium') {
  return new Date(1000 * time).toLocaleTimeString(undefined, { timeStyle, hourCycle: 'h23' });
}

/**
 * The runs of time in view, each with its value.
 * @param {Scene} scene
 * @param {Measure} measure
 */
function stepsOf({ series, view }, measure) {
  return series.time.flatMap((time, i) => {
    const from = Math.max(series.time[i - 1] ?? series.from, view.from);
    const to = Math.min(time, view.to);
    const value = series[measure][i];
    return from < to && value !== null ? [{ from, to, value }] : [];
  });
}

export class Chart {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {[Measure, string][]} lines each with the custom property of its colour
   * @param {number} leastTop the axis ends at this, doubled as often as needed
   * @param {(value: number) => string} format
   */
  constructor(canvas, lines, leastTop, format) {
    this.canvas = canvas;
    this.lines = lines;
    this.leastTop = leastTop;
    this.format = format;
    /** @type {Span} */
    this.view = { from: 0, to: 1 };
  }

  /** @param {number} time */
  xOf(time) {
    const { from, to } = this.view;
    return LEFT + ((time - from) / (to - from)) * (this.canvas.clientWidth - LEFT);
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const { from, to } = this.view;
    const { left, width } = this.canvas.getBoundingClientRect();
    return from + ((clientX - left - LEFT) / (width - LEFT)) * (to - from);
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const context = startDrawing(this.canvas, width, height);
    const bottom = height - AXIS_HEIGHT;
    this.view = scene.view;
    const steps = this.lines.map(([measure]) => stepsOf(scene, measure));
    const peak = steps.flat().reduce((most, { value }) => Math.max(most, value), 0);
    let top = this.leastTop;
    while (top * 1.05 < peak) top *= 2;
    const yOf = (/** @type {number} */ value) => bottom - (value / top) * (bottom - TOP);

    context.textAlign = 'right';
    for (const value of [0, top / 2, top]) {
      context.fillStyle = themeValue('--line');
      context.fillRect(LEFT, Math.round(yOf(value)), width - LEFT, 1);
      context.fillStyle = themeValue('--muted');
      context.fillText(this.format(value), LEFT - 7, yOf(value));
    }
    this.drawTimes(context, bottom);
    this.lines.forEach(([, color], i) => this.drawLine(context, steps[i], color, yOf));
    for (const mark of scene.marks) this.drawMark(context, mark, bottom);
    if (scene.cursor !== undefined) {
      context.fillStyle = themeValue('--ink');
      context.fillRect(Math.min(Math.round(this.xOf(scene.cursor)), width - 1), 0, 1, bottom);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {number} bottom
   */
  drawTimes(context, bottom) {
    const { from, to } = this.view;
    const step = TICK_STEPS.find((seconds) => this.xOf(from + seconds) - LEFT >= TICK_DISTANCE);
    if (!step) return;
    context.textAlign = 'center';
    for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
      const x = Math.round(this.xOf(time));
      const text = formatClock(time, step < 60 ? 'medium' : 'short');
      if (x + context.measureText(text).width / 2 > this.canvas.clientWidth) break;
      context.fillRect(x, bottom, 1, 4);
      context.fillText(text, x, bottom + 12);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {ReturnType<typeof stepsOf>} steps
   * @param {string} color
   * @param {(value: number) => number} yOf
   */
  drawLine(context, steps, color, yOf) {
    if (!steps.length) return;
    context.strokeStyle = context.fillStyle = themeValue(color);
    context.lineWidth = 1.5;
    context.lineJoin = 'round';
    context.beginPath();
    for (const { from, to, value } of steps) {
      context.lineTo(this.xOf(from), yOf(value));
      context.lineTo(this.xOf(to), yOf(value));
    }
    context.stroke();
    context.lineTo(this.xOf(steps[steps.length - 1].to), yOf(0));
    context.lineTo(this.xOf(steps[0].from), yOf(0));
    context.globalAlpha = 0.14;
    context.fill();
    context.globalAlpha = 1;
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Scene['marks'][number]} mark
   * @param {number} bottom
   */
  drawMark(context, { from, to, label, color }, bottom) {
    const left = Math.max(this.xOf(from), LEFT);
    const width = Math.min(this.xOf(to), this.canvas.clientWidth) - left;
    if (width <= 0) return;
    context.fillStyle = context.strokeStyle = themeValue(color);
    context.globalAlpha = 0.16;
    context.fillRect(left, 0, width, bottom);
    context.globalAlpha = 1;
    context.lineWidth = 1;
    context.strokeRect(Math.round(left) + 0.5, 0.5, Math.round(width) - 1, bottom);
    context.textAlign = 'left';
    if (context.measureText(label).width + 8 < width) context.fillText(label, left + 4, TOP + 9);
  }
}
