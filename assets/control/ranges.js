// The profile of a range of the history, alone or compared with another range.

import { newCapture } from '../common/captures.js';
import { byId, messageOf, say } from '../common/dom.js';
import { request, routeUrl } from '../common/server.js';
import { formatSpan } from '../common/units.js';
import { keepOrDownload, subjectOf } from './capture.js';
import { formatClock } from './chart.js';
import { showInViewer, viewerFragment } from './frame.js';

/** @import { Capture } from '../common/captures.js' */
/** @import { Span } from './series.js' */
/** @typedef {{kind: string, pid: string}} Subject */

/** @type {Record<string, string>} */
export const KIND_TITLES = { cpu: 'CPU', allocs: 'Allocations', wall: 'Wall clock' };

/** @type {AbortController | undefined} */
let loading;

/** @param {Span} span */
export function describeSpan({ from, to }) {
  const length = to - from < 10 ? `${(to - from).toFixed(1)} s` : formatSpan(Math.round(to - from));
  return `${formatClock(from)} to ${formatClock(to)} (${length})`;
}

/**
 * @param {Subject} subject
 * @param {Span} span
 * @param {AbortSignal} signal
 * @returns {Promise<Capture>}
 */
async function fetchRange({ kind, pid }, { from, to }, signal) {
  const url = routeUrl(`profile/${kind}`, { from: from.toFixed(3), to: to.toFixed(3), pid });
  url.searchParams.set('times', '1');
  const content = await (await request(url, { signal })).blob();
  const title = `${KIND_TITLES[kind]}, ${describeSpan({ from, to })} · ${subjectOf(pid)}`;
  const capture = { ...newCapture(title, content), pid, range: { kind, from, to } };
  await keepOrDownload(capture, kind);
  return capture;
}

/**
 * A later call takes the place of one that is still loading.
 * @param {Subject} subject
 * @param {Span} span
 * @param {Span | Capture} [baseline] a capture is used as it is, as the history may have moved on
 */
export async function showRange({ kind, pid }, span, baseline) {
  const subject = { kind, pid };
  loading?.abort();
  loading = new AbortController();
  const { signal } = loading;
  say(byId('history-error'), '');
  say(byId('history-loading'), `Reading ${describeSpan(span)}…`);
  try {
    const first =
      baseline && ('id' in baseline ? baseline : await fetchRange(subject, baseline, signal));
    const shown = await fetchRange(subject, span, signal);
    if (!signal.aborted) await showInViewer(viewerFragment(shown, first));
  } catch (error) {
    if (!signal.aborted) say(byId('history-error'), messageOf(error));
  }
  if (!signal.aborted) say(byId('history-loading'), '');
}
