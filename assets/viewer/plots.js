// The two pictures of weight over time: a strip, and a heat map.

import { startDrawing } from '../common/canvas.js';
import { fadedColor, heatColor, quietColor } from './colors.js';

/** @import { Lane, Lanes } from './lanes.js' */
/** @import { TimeRange } from './moments.js' */

const BAR_WIDTH = 3;
const NARROWEST_COLUMN = 3;
const HEAT_ROWS = 20;
const COLUMN_SECONDS = [1, 2, 5, 10, 20, 60, 120, 300, 600];

/** @param {Float64Array} numbers */
function greatest(numbers) {
  return numbers.reduce((a, b) => Math.max(a, b), 0);
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/**
 * The milliseconds in a column of the heat map: a second, unless that would be too narrow to see.
 * @param {TimeRange} shown
 * @param {number} width
 */
export function columnLength({ from, to }, width) {
  const least = ((to - from) * NARROWEST_COLUMN) / width / 1000;
  return 1000 * (COLUMN_SECONDS.find((seconds) => seconds >= least) ?? Math.ceil(least));
}

/** @param {number} column its length */
export function cellLength(column) {
  return column / HEAT_ROWS;
}

/** A lane's weight in each of many short ranges, the cells. */
class Plot {
  /**
   * @param {Lanes} lanes
   * @param {Lane} lane
   * @param {TimeRange} shown
   * @param {number} step the length of a cell
   * @param {boolean} asSpans
   */
  constructor(lanes, lane, shown, step, asSpans) {
    this.lane = lane;
    this.shown = shown;
    this.isSearch = lanes.markKind === 'matches';
    this.grid = { from: shown.from, step, count: Math.ceil((shown.to - shown.from) / step) };
    this.sums = lanes.sum(lane, this.grid, asSpans);
  }

  /** @param {number} cell */
  rangeOf(cell) {
    const from = this.grid.from + cell * this.grid.step;
    return { from, to: Math.min(from + this.grid.step, this.shown.to) };
  }

  /** @param {number} across from 0 to 1 */
  timeAt(across) {
    return this.shown.from + clamp(across, 0, 1) * (this.shown.to - this.shown.from);
  }
}

export class Strip extends Plot {
  /**
   * @param {Lanes} lanes
   * @param {Lane} lane
   * @param {TimeRange} shown
   * @param {number} width
   */
  constructor(lanes, lane, shown, width) {
    const step = (shown.to - shown.from) / Math.ceil(width / BAR_WIDTH);
    // A sample stands for the CPU time before it. As points, steady work would look like a comb.
    super(lanes, lane, shown, step, lanes.moments.weighTime);
    this.peak = greatest(this.sums.all);
  }

  /**
   * The greatest weight for each millisecond, over any stretch of cells of about this length.
   * @param {number} length
   */
  peakRate(length) {
    const { step, count } = this.grid;
    const cells = clamp(Math.round(length / step), 1, count);
    const { all } = this.sums;
    const stretches = all.map((_, i) => all.subarray(i, i + cells).reduce((a, b) => a + b));
    return greatest(stretches) / (cells * step);
  }

  /** @param {number} across from 0 to 1 */
  cellAt(across) {
    const cell = Math.floor((this.timeAt(across) - this.grid.from) / this.grid.step);
    return Math.min(cell, this.grid.count - 1);
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {{width: number, height: number}} size
   * @param {number} peak the weight that fills its height
   */
  draw(canvas, { width, height }, peak) {
    const context = startDrawing(canvas, width, height);
    const bar = (width * this.grid.step) / (this.shown.to - this.shown.from);
    const fill = (/** @type {Float64Array} */ weights, /** @type {string} */ color) => {
      context.beginPath();
      weights.forEach((weight, cell) => {
        const tall = Math.max(1, ((height - 2) * weight) / peak);
        if (weight > 0) context.rect(cell * bar, height - tall, bar, tall);
      });
      context.fillStyle = color;
      context.fill();
    };
    fill(this.sums.all, quietColor());
    fill(this.sums.marked, heatColor(0.6, this.isSearch));
  }
}

/** Time runs down each column, and then on to the next. */
export class HeatMap extends Plot {
  /**
   * @param {Lanes} lanes
   * @param {TimeRange} shown
   * @param {number} width
   */
  constructor(lanes, shown, width) {
    const column = columnLength(shown, width);
    super(lanes, lanes.whole, shown, cellLength(column), lanes.moments.areSpans);
    this.column = column;
  }

  /**
   * @param {number} across from 0 to 1
   * @param {number} down from 0 to 1
   */
  cellAt(across, down) {
    const column = Math.floor((this.timeAt(across) - this.grid.from) / this.column);
    const row = clamp(Math.floor(down * HEAT_ROWS), 0, HEAT_ROWS - 1);
    return Math.min(column * HEAT_ROWS + row, this.grid.count - 1);
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {{width: number, height: number}} size
   * @param {TimeRange | null} range the cells outside it are pale
   */
  draw(canvas, { width, height }, range) {
    const context = startDrawing(canvas, width, height);
    const { all, marked } = this.sums;
    const peak = greatest(marked);
    const columnWidth = (width * this.column) / (this.shown.to - this.shown.from);
    const gap = columnWidth >= 8 ? 1 : 0;
    const rowHeight = height / HEAT_ROWS;
    for (let cell = 0; cell < all.length; cell++) {
      const { from, to } = this.rangeOf(cell);
      const column = Math.floor(cell / HEAT_ROWS);
      const [left, right] = [column, column + 1].map((edge) => Math.round(edge * columnWidth));
      context.globalAlpha = !range || (to > range.from && from < range.to) ? 1 : 0.3;
      if (marked[cell] > 0) context.fillStyle = heatColor(marked[cell] / peak, this.isSearch);
      else context.fillStyle = all[cell] > 0 ? quietColor() : fadedColor();
      context.fillRect(left, (cell % HEAT_ROWS) * rowHeight, right - left - gap, rowHeight);
    }
  }
}
