// What the viewer shows, kept in the URL's fragment: Back undoes a step, and a link keeps the view.

import { pageWindow } from '../common/server.js';
import { LATEST_TIME } from './pprof.js';

/** @import { TimeRange } from './moments.js' */

/**
 * @typedef {object} ViewState
 * @property {string} capture the id of a capture; empty for the one in the page
 * @property {string} baseline the id of the capture to compare with
 * @property {string} scale the baseline is scaled to the same 'duration' or 'total', if either
 * @property {string} type
 * @property {[key: string, value: string][]} filters
 * @property {string} group a label's key
 * @property {number} focus an entry, or -1
 * @property {boolean} inverted
 * @property {boolean} flame the root is at the bottom
 * @property {boolean} tableHidden
 * @property {string} search
 * @property {number[]} zoom entries, from the root
 * @property {TimeRange | null} range the time that the graph and the table show
 * @property {TimeRange | null} window the time that the timeline shows
 * @property {string} detail under the timeline's first strip: 'threads', 'heat' or 'none'
 */

const FILTER_PREFIX = 'label.';

export const STATE_CHANGE = 'viewchange';

/**
 * @param {string | null} text two times in Unix seconds, with a dash between
 * @returns {TimeRange | null}
 */
function parseRange(text) {
  const [, ...seconds] = /^(-?[\d.]+)-(-?[\d.]+)$/.exec(text ?? '') ?? [];
  const [from, to] = seconds.map((time) => Math.round(Number(time) * 1000));
  return -LATEST_TIME < from && from < to && to < LATEST_TIME ? { from, to } : null;
}

/** @returns {ViewState} */
export function readState(fragment = pageWindow.location.hash) {
  const fields = new URLSearchParams(fragment.slice(1));
  return {
    capture: fields.get('capture') ?? '',
    baseline: fields.get('baseline') ?? '',
    scale: fields.get('scale') ?? '',
    type: fields.get('type') ?? '',
    filters: [...fields]
      .filter(([name]) => name.startsWith(FILTER_PREFIX))
      .map(([name, value]) => [name.slice(FILTER_PREFIX.length), value]),
    group: fields.get('group') ?? '',
    focus: Number(fields.get('focus') ?? -1),
    inverted: fields.has('inverted'),
    flame: fields.has('flame'),
    tableHidden: fields.has('tableHidden'),
    search: fields.get('search') ?? '',
    zoom: fields.get('zoom')?.split('.').map(Number) ?? [],
    range: parseRange(fields.get('range')),
    window: parseRange(fields.get('window')),
    detail: fields.get('detail') ?? '',
  };
}

/** @param {ViewState} state */
export function fragmentOf({ filters, focus, zoom, range, window, ...plain }) {
  const fields = new URLSearchParams();
  for (const [name, value] of Object.entries(plain)) {
    if (value) fields.set(name, value === true ? '1' : value);
  }
  for (const [key, value] of filters) fields.set(FILTER_PREFIX + key, value);
  if (focus >= 0) fields.set('focus', `${focus}`);
  if (zoom.length) fields.set('zoom', zoom.join('.'));
  for (const [name, times] of Object.entries({ range, window })) {
    if (times) fields.set(name, `${times.from / 1000}-${times.to / 1000}`);
  }
  return `#${fields}`;
}

/**
 * @param {Partial<ViewState>} change
 * @param {'pushState' | 'replaceState'} [step] whether Back undoes it
 */
export function changeState(change, step = 'pushState') {
  const state = readState();
  const fragment = fragmentOf({ ...state, ...change });
  if (fragment === fragmentOf(state)) return;
  // In a frame with no address of its own, a bare fragment would be taken from the outer page's.
  pageWindow.history[step](null, '', new URL(fragment, pageWindow.location.href));
  dispatchEvent(new Event(STATE_CHANGE));
}

/**
 * Entries are numbered anew for other captures, so what refers to them is dropped.
 * @param {Partial<ViewState>} change
 */
export function changeCaptures(change) {
  changeState({ zoom: [], focus: -1, filters: [], group: '', scale: '', ...change });
}

/**
 * @param {number} entry
 * @param {'callers' | 'callees'} side
 */
export function focusOn(entry, side) {
  changeState({ focus: entry, inverted: side === 'callers', zoom: [] });
}
