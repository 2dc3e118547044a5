// What the viewer shows, kept in the URL's fragment: Back undoes a step, and a link keeps the view.
// Functions go by their names, as a link may be followed to another profile.

import { pageWindow } from '../common/server.js';
import { fullName } from './model.js';
import { LATEST_TIME } from './pprof.js';

/** @import { Entry } from './model.js' */
/** @import { TimeRange } from './moments.js' */

/**
 * @typedef {object} ViewState
 * @property {string} capture the id of a capture; empty for the one in the page
 * @property {string} baseline the id of the capture to compare with
 * @property {string} scale the baseline is scaled to the same 'duration' or 'total', if either
 * @property {string} type
 * @property {string} frames 'python' or 'native' for that kind alone
 * @property {[key: string, value: string][]} filters
 * @property {string} group a label's key
 * @property {string} focus the full name of the function whose callers or callees are shown
 * @property {boolean} inverted
 * @property {boolean} flame the root is at the bottom
 * @property {boolean} tableHidden
 * @property {string} search
 * @property {string[]} zoom a path through the tree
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
    frames: fields.get('frames') ?? '',
    filters: [...fields]
      .filter(([name]) => name.startsWith(FILTER_PREFIX))
      .map(([name, value]) => [name.slice(FILTER_PREFIX.length), value]),
    group: fields.get('group') ?? '',
    focus: fields.get('function') ?? '',
    inverted: fields.has('inverted'),
    flame: fields.has('flame'),
    tableHidden: fields.has('tableHidden'),
    search: fields.get('search') ?? '',
    zoom: fields.get('zoom')?.split('.') ?? [],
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
  if (focus) fields.set('function', focus);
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
  // Elsewhere it must be bare: href lacks a password that the address has, and would be refused.
  const base = pageWindow.location.protocol === 'about:' ? 'about:srcdoc' : '';
  pageWindow.history[step](null, '', base + fragment);
  dispatchEvent(new Event(STATE_CHANGE));
}

/**
 * Shows other captures, whole.
 * @param {Partial<ViewState>} change
 */
export function changeCaptures(change) {
  changeState({ zoom: [], focus: '', filters: [], group: '', scale: '', ...change });
}

/**
 * @param {Entry} entry
 * @param {'callers' | 'callees'} side
 */
export function focusOn(entry, side) {
  changeState({ focus: fullName(entry), inverted: side === 'callers', zoom: [] });
}
