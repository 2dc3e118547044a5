// Times of day as the timeline writes them, and the marks on its axis.

import { formatValue } from '../common/units.js';

/** @import { TimeRange } from './moments.js' */

const TICK_WIDTH = 90;
const TICK_SECONDS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900,
  1800, 3600,
];

/** @type {Intl.DateTimeFormatOptions} */
const CLOCK = { hour: '2-digit', minute: '2-digit', second: '2-digit', hourCycle: 'h23' };
const toSeconds = new Intl.DateTimeFormat('en-US', CLOCK);
const toMilliseconds = new Intl.DateTimeFormat('en-US', { ...CLOCK, fractionalSecondDigits: 3 });

/** @param {TimeRange} range */
export function describeRange({ from, to }) {
  const length = formatValue((to - from) * 1e6, 'nanoseconds');
  return `${toMilliseconds.format(from)} – ${toMilliseconds.format(to)} (${length})`;
}

/**
 * Round times, as many as there is room to write.
 * @param {TimeRange} shown
 * @param {number} width
 * @returns {{x: number, text: string}[]}
 */
export function axisTicks({ from, to }, width) {
  const least = ((to - from) * TICK_WIDTH) / width / 1000;
  const step = 1000 * (TICK_SECONDS.find((s) => s >= least) ?? 3600 * Math.ceil(least / 3600));
  const clock = step < 1000 ? toMilliseconds : toSeconds;
  const ticks = [];
  for (let time = Math.ceil(from / step) * step; time < to; time += step) {
    ticks.push({ x: (width * (time - from)) / (to - from), text: clock.format(time) });
  }
  return ticks;
}
