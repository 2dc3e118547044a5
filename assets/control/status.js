// The live state of the process: its charts, its captures, and the heap's switch.

import { byId, find, messageOf, say, swatch } from '../common/dom.js';
import { request, routeUrl } from '../common/server.js';
import { formatMoment, formatSpan, formatValue } from '../common/units.js';
import { Chart, GAP_SECONDS } from './chart.js';
import { poll } from './poll.js';

/**
 * @typedef {object} Status
 * @property {number} pid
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

/** @param {number} bytes */
export function formatBytes(bytes) {
  return formatValue(bytes, 'bytes');
}

/** @param {number} cores */
export function formatCores(cores) {
  return `${Math.round(100 * cores)}%`;
}

/** @returns {Promise<Status>} */
async function fetchStatus() {
  return (await request(routeUrl('status'))).json();
}

/** @param {Status} status */
function showHeap({ heap_unavailable: unavailable, heap_active_since: since, captures }) {
  for (const button of document.querySelectorAll('.needs-heap')) {
    button.toggleAttribute('disabled', since === null);
  }
  if (unavailable) return;
  byId('heap-on').hidden = since === null;
  byId('heap-off').hidden = since !== null;
  byId('heap-paused').hidden = !captures.some(({ guarded }) => guarded);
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

export function watchStatus() {
  const canvas = (/** @type {string} */ id) => find(`#${id}`, HTMLCanvasElement);
  const cpu = new Chart(canvas('cpu-chart'), ['--accent'], 1, formatCores);
  const memory = new Chart(canvas('memory-chart'), ['--link', '--accent'], 2 ** 20, formatBytes);
  let last = { seconds: -Infinity, cpuSeconds: 0 };

  async function round() {
    const status = await fetchStatus();
    // Another process has the port now: the program was restarted, or became a daemon.
    // Not by reload(), which would post a form again.
    if (`${status.pid}` !== document.body.dataset.pid) return location.replace(routeUrl(''));
    showFacts(status);

    const seconds = status.uptime_seconds;
    const values = [status.resident_bytes ?? NaN, status.heap_allocated_bytes ?? NaN];
    memory.add({ seconds, values });
    if (seconds - last.seconds <= GAP_SECONDS) {
      const cores = (status.cpu_seconds - last.cpuSeconds) / (seconds - last.seconds);
      cpu.add({ seconds, values: [cores] });
      byId('cpu-now').textContent = `${formatCores(cores)} of a core`;
    }
    last = { seconds, cpuSeconds: status.cpu_seconds };
  }

  byId('heap-switch').onsubmit = switchHeap;
  poll(PERIOD_MS, round, (failure) => say(byId('connection'), failure));
}
