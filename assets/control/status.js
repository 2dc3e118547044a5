// The live state of the process: its figures, its captures, and the heap's switch.

import { byId, messageOf, say, swatch } from '../common/dom.js';
import { request, routeUrl } from '../common/server.js';
import { formatMoment, formatSpan } from '../common/units.js';
import { isAnswering, reportAnswer, reportFailure, reportSilence, wasReplaced } from './fate.js';
import { fetchViewer } from './frame.js';
import { updateHistory } from './history.js';
import { poll } from './poll.js';
import { formatBytes, formatCores } from './words.js';

/**
 * @typedef {object} Status
 * @property {number} pid
 * @property {string} name
 * @property {string} executable
 * @property {string | null} history_unavailable
 * @property {number} uptime_seconds
 * @property {number} cpu_seconds
 * @property {number | null} resident_bytes
 * @property {number} threads
 * @property {string | null} heap_unavailable
 * @property {number | null} heap_active_since
 * @property {number | null} heap_allocated_bytes
 * @property {{kind: string, guarded: boolean, elapsed_seconds: number}[]} captures
 * @property {boolean} names_resolved
 * @property {number} names_memory_bytes
 */

const PERIOD_MS = 1000;
const SILENCE_MS = 5000;

/** @returns {Promise<Status>} */
async function fetchStatus() {
  return (await request(routeUrl('status'))).json();
}

/** @param {Status} status */
function isGuarded({ captures }) {
  return captures.some(({ guarded }) => guarded);
}

/** @param {Status} status */
function showHeap(status) {
  const { heap_unavailable: unavailable, heap_active_since: since } = status;
  for (const button of document.querySelectorAll('.needs-heap')) {
    button.toggleAttribute('disabled', since === null);
  }
  if (unavailable) return;
  byId('heap-on').hidden = since === null;
  byId('heap-off').hidden = since !== null;
  byId('heap-paused').hidden = !isGuarded(status);
  if (since !== null) say(byId('heap-since'), formatMoment(1000 * since));
}

/**
 * @param {HTMLElement} element
 * @param {string} color of its line in the chart
 * @param {number | null} bytes
 * @param {string} what
 */
function showAmount(element, color, bytes, what) {
  if (bytes === null) return;
  element.replaceChildren(swatch(`var(${color})`), `${formatBytes(bytes)} ${what}`);
}

/** @param {Status} status */
function showFacts(status) {
  const { threads, captures } = status;
  byId('uptime').textContent = formatSpan(status.uptime_seconds);
  byId('cpu-facts').textContent = `${threads} thread${threads === 1 ? '' : 's'}`;
  showAmount(byId('memory-now'), '--link', status.resident_bytes, 'resident');
  showAmount(byId('heap-facts'), '--accent', status.heap_allocated_bytes, 'allocated');
  const held = status.names_memory_bytes ? formatBytes(status.names_memory_bytes) : 'no memory';
  byId('names').textContent = status.names_resolved
    ? `Names have been resolved, and hold ${held}`
    : 'No names have been resolved yet';

  const running = captures.map(
    ({ kind, elapsed_seconds: elapsed }) => `${kind}, for ${formatSpan(elapsed)}`,
  );
  say(byId('running'), running.length ? `Captures running: ${running.join('; ')}.` : '');
  showHeap(status);
}

/** @param {SubmitEvent} event */
async function switchHeap(event) {
  event.preventDefault();
  say(byId('heap-error'), '');
  const active = event.submitter?.getAttribute('value') === 'activate';
  try {
    const body = JSON.stringify({ memory_active: active });
    await request(routeUrl('mode'), { method: 'POST', body });
    showFacts(await fetchStatus());
  } catch (error) {
    say(byId('heap-error'), messageOf(error));
  }
}

/**
 * Whether something has ended that makes requests fail.
 * @param {Status} status
 * @param {Status} previous
 */
function obstacleEnded(status, previous) {
  if (isGuarded(previous) && !isGuarded(status)) return true;
  return previous.heap_active_since === null && status.heap_active_since !== null;
}

function clearErrors() {
  for (const notice of document.querySelectorAll('.capture .error, #history-error')) {
    if (notice instanceof HTMLElement) say(notice, '');
  }
}

export function watchStatus() {
  /** @type {Status | undefined} */
  let previous;

  async function round() {
    // A stopped program's port takes the request, and the answer comes when it goes on.
    const timer = setTimeout(reportSilence, SILENCE_MS);
    const status = await fetchStatus().catch(reportFailure);
    clearTimeout(timer);
    if (!status) return say(byId('running'), '');
    const wasSilent = !isAnswering();
    reportAnswer(status, previous);
    if (wasReplaced()) return;

    if (wasSilent || (previous && obstacleEnded(status, previous))) clearErrors();
    showFacts(status);
    const used = status.cpu_seconds - (previous?.cpu_seconds ?? 0);
    const cores = used / (status.uptime_seconds - (previous?.uptime_seconds ?? 0));
    if (previous) byId('cpu-now').textContent = `${formatCores(cores)} of a core`;
    previous = status;
    updateHistory(status, cores);
    fetchViewer();
  }

  byId('heap-switch').onsubmit = switchHeap;
  // It goes on after a restart, since the successor may end too.
  poll(PERIOD_MS, round, undefined, () => false);
}
