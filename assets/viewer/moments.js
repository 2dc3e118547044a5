// When each sample was seen: how much of it lies in a range of time, or in each of many.

/** @import { Profile } from './pprof.js' */

/**
 * In milliseconds since 1970. It holds its end, but not its start.
 * @typedef {{from: number, to: number}} TimeRange
 *
 * Ranges of one length, one after another.
 * @typedef {{from: number, step: number, count: number}} Grid
 */

const NS_PER_MS = 1e6;

export class Moments {
  /** @param {Profile} profile */
  constructor({ samples, types, time, duration }) {
    const { offsets, times, weights } = samples.moments;
    this.offsets = offsets;
    this.times = times;
    this.weights = weights;
    /** A moment of a wall profile lasts for its weight, and ends at its time. */
    this.areSpans = types.some(({ name }) => name === 'wall');
    this.weighTime = this.areSpans || types.some(({ name }) => name === 'cpu');

    /** For each sample, the weight of all its moments: 0 if its times are not known. */
    this.totals = new Float64Array(offsets.length - 1);
    let first = time ? time + 1 : Infinity;
    let last = time ? Math.floor(time + duration / NS_PER_MS) : -Infinity;
    for (let sample = 0; sample < this.totals.length; sample++) {
      for (let i = offsets[sample]; i < offsets[sample + 1]; i++) {
        this.totals[sample] += weights[i];
        first = Math.min(first, times[i] - (this.areSpans ? weights[i] / NS_PER_MS - 1 : 0));
        last = Math.max(last, times[i]);
      }
    }
    const from = Math.ceil(first) - 1;
    /** @type {TimeRange} */
    this.extent = { from, to: Math.max(Math.ceil(last), from + 1) };
  }

  /**
   * The part of a sample that lies in the range, from 0 to 1.
   * @param {number} sample
   * @param {TimeRange} range
   */
  shareIn(sample, { from, to }) {
    const { offsets, times, weights } = this;
    let inside = 0;
    for (let i = offsets[sample]; i < offsets[sample + 1]; i++) {
      if (this.areSpans) {
        const before = Math.max(0, (from - times[i]) * NS_PER_MS + weights[i]);
        const after = Math.max(0, (times[i] - to) * NS_PER_MS);
        inside += Math.max(0, weights[i] - before - after);
      } else if (times[i] > from && times[i] <= to) inside += weights[i];
    }
    return inside && inside / this.totals[sample];
  }

  /**
   * Divides the value of a sample among the ranges of a grid.
   * @param {number} sample
   * @param {number} value
   * @param {Grid} grid
   * @param {boolean} asSpans whether each moment lasts for its weight
   * @param {Float64Array} sums one for each range
   */
  addToGrid(sample, value, { from, step, count }, asSpans, sums) {
    const { offsets, times, weights } = this;
    for (let i = offsets[sample]; i < offsets[sample + 1]; i++) {
      if (!weights[i]) continue;
      const part = (value * weights[i]) / this.totals[sample];
      const end = (times[i] - from) / step;
      const start = end - weights[i] / NS_PER_MS / step;
      if (!asSpans || start === end) {
        if (end > 0 && end <= count) sums[Math.ceil(end) - 1] += part;
        continue;
      }
      for (let cell = Math.max(0, Math.floor(start)); cell < Math.min(end, count); cell++) {
        sums[cell] += (part * (Math.min(end, cell + 1) - Math.max(start, cell))) / (end - start);
      }
    }
  }
}
