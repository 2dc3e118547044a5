// The series of /history: of one process, or added up over the tree.

import { request, routeUrl } from '../common/server.js';

/**
 * @typedef {object} Series as /history gives it
 * @property {number} from
 * @property {number} to
 * @property {number[]} time
 * @property {number[]} cpu_cores
 * @property {(number | null)[]} resident_bytes
 * @property {(number | null)[]} heap_bytes
 * @property {number} [window_seconds]
 * @property {Record<string, Part>} [profiles]
 *
 * @typedef {{from: number | null, shortened: boolean, unavailable: string | null}} Part
 * @typedef {'cpu_cores' | 'resident_bytes' | 'heap_bytes'} Measure
 * @typedef {{from: number, to: number}} Span in Unix seconds
 */

/** @type {Measure[]} */
const MEASURES = ['cpu_cores', 'resident_bytes', 'heap_bytes'];
const REQUESTS_AT_ONCE = 2;

/**
 * The value of a point holds for all the time since the point before.
 * @param {Series} series
 * @param {Measure} measure
 * @param {number} time
 */
export function valueAt(series, measure, time) {
  if (time < series.from) return null;
  let [low, high] = [0, series.time.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (series.time[middle] < time) low = middle + 1;
    else high = middle;
  }
  return series[measure][low] ?? null;
}

/**
 * @param {Record<string, string>} [parameters]
 * @returns {Promise<Series>}
 */
export async function fetchSeries(parameters) {
  return (await request(routeUrl('history', parameters))).json();
}

/**
 * A kind of profile is there if any process has it, and shortened if any has lost some of it.
 * @param {Series[]} all
 * @param {string} kind
 */
function partOfTree(all, kind) {
  const parts = all.flatMap(({ profiles }) => profiles?.[kind] ?? []);
  const shortened = parts.filter((part) => part.shortened);
  shortened.sort((a, b) => Number(b.from) - Number(a.from));
  return shortened[0] ?? parts.find((part) => !part.unavailable) ?? parts[0];
}

/**
 * With a point for each whole second.
 * @param {Series[]} all
 * @returns {Series}
 */
function addUp(all) {
  const from = Math.min(...all.map((series) => series.from));
  const to = Math.max(...all.map((series) => series.to));
  const kinds = Object.keys(all[0].profiles ?? {});
  const profiles = Object.fromEntries(kinds.map((kind) => [kind, partOfTree(all, kind)]));
  /** @type {Series} */
  const sum = { ...all[0], from, to, profiles, time: [] };
  for (let time = Math.floor(from) + 1; time < to; time++) sum.time.push(time);
  sum.time.push(to);
  for (const measure of MEASURES) {
    sum[measure] = sum.time.map((time) =>
      all.reduce((total, series) => total + (valueAt(series, measure, time - 0.5) ?? 0), 0),
    );
  }
  return sum;
}

/** @returns {Promise<{series: Series, added: number, failures: unknown[]}>} */
export async function fetchTreeSeries() {
  /** @type {{pid: number}[]} */
  const waiting = await (await request(routeUrl('processes'))).json();
  /** @type {Series[]} */
  const all = [];
  /** @type {unknown[]} */
  const failures = [];
  const work = async () => {
    for (let process; (process = waiting.shift());) {
      try {
        all.push(await fetchSeries({ pid: `${process.pid}` }));
      } catch (error) {
        failures.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: REQUESTS_AT_ONCE }, work));
  if (!all.length) throw failures[0];
  return { series: addUp(all), added: all.length, failures };
}
