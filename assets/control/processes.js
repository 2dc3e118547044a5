// The processes of the tree, and the way from an idle one to those at work.

import { barCell, byId, find, make } from '../common/dom.js';
import { request, routeUrl } from '../common/server.js';
import { startCapture } from './capture.js';
import { isViewerOpen, showInViewer } from './frame.js';
import { preferTree } from './history.js';
import { poll } from './poll.js';
import { formatBytes, formatCores } from './words.js';

/**
 * @typedef {object} Process
 * @property {number} pid
 * @property {string} name
 * @property {string} cmdline
 * @property {number} cpu_seconds
 * @property {number} resident_bytes
 *
 * @typedef {Process & {cores: number}} Measured
 */

const PERIOD_MS = 2000;
const IDLE_CORES = 0.02;
const SUGGESTIONS = 3;

/** @param {Process} process */
function isThisOne({ pid }) {
  return `${pid}` === document.body.dataset.pid;
}

/**
 * @param {Process} process
 * @param {string} text
 */
function linkTo({ pid }, text) {
  return make('a', { href: routeUrl('', { pid: `${pid}` }).href }, text);
}

/** @param {Measured} process */
function cellsOf(process) {
  const { name, pid, cores, cmdline } = process;
  const label = isThisOne(process) ? make('b', {}, `${name} (this one)`) : linkTo(process, name);
  return [
    make('td', {}, label),
    make('td', { className: 'number' }, `${pid}`),
    barCell(cores, Number.isNaN(cores) ? '' : formatCores(cores)),
    make('td', { className: 'number' }, formatBytes(process.resident_bytes)),
    make('td', { className: 'command', title: cmdline }, cmdline),
  ];
}

/**
 * Replaces only the cells that have changed, so that a link keeps the focus.
 * @param {Measured[]} processes in the order of their pids
 */
function updateTable(processes) {
  const body = find('#processes tbody', HTMLTableSectionElement);
  const pids = new Set(processes.map(({ pid }) => `${pid}`));
  for (const row of [...body.rows]) if (!pids.has(row.cells[1].textContent)) row.remove();
  processes.forEach((process, i) => {
    const cells = cellsOf(process);
    const row = body.rows[i];
    if (row?.cells[1].textContent !== `${process.pid}`) return body.insertRow(i).append(...cells);
    cells.forEach((cell, column) => {
      if (cell.textContent !== row.cells[column].textContent) row.cells[column].replaceWith(cell);
    });
  });
}

/**
 * Those that are busy now or, in a quiet tree, have done far more than this one.
 * @param {Measured[]} processes
 */
function busierOnes(processes) {
  const self = processes.find(isThisOne);
  if (!self || self.cores >= IDLE_CORES) return [];
  const busy = processes.filter(({ cores }) => cores >= IDLE_CORES);
  if (busy.length) return busy.sort((a, b) => b.cores - a.cores);
  return processes
    .filter(({ cpu_seconds: used }) => used > 10 * self.cpu_seconds + 0.1)
    .sort((a, b) => b.cpu_seconds - a.cpu_seconds);
}

/**
 * Whether this one is idle, and has done less than the others together. A master's own start can
 * cost as much as a worker's spike.
 * @param {Measured[]} processes
 */
function isOutworked(processes) {
  const self = processes.find(isThisOne);
  const total = processes.reduce((sum, { cpu_seconds: used }) => sum + used, 0);
  // At the first look, its load is not yet known.
  return !!self && !(self.cores >= IDLE_CORES) && total > 2 * self.cpu_seconds + 0.1;
}

/**
 * Leaves the element alone if it would read the same, or if a link in it has the focus.
 * @param {HTMLElement} element
 * @param {(Node | string)[]} content
 */
function refill(element, content) {
  const fresh = make('div', {}, ...content);
  if (fresh.textContent === element.textContent || element.matches(':focus-within')) return;
  element.replaceChildren(...fresh.childNodes);
}

/** @param {Measured[]} processes */
function showProcesses(processes) {
  const isTree = processes.some((process) => !isThisOne(process));
  document.body.classList.toggle('tree', isTree);
  byId('processes').hidden = !isTree;
  updateTable(processes);

  const busier = busierOnes(processes);
  const links = busier
    .slice(0, SUGGESTIONS)
    .flatMap((process) => [linkTo(process, `${process.name} (${process.pid})`), ', ']);
  const all = make('button', { className: 'link', onclick: profileTree }, 'profile them all');
  byId('busier').hidden = !busier.length;
  const lead = 'This process is idle. Go to where the work is done: ';
  refill(byId('busier'), [lead, ...links, 'or ', all, '.']);
  if (busier.length || isOutworked(processes)) preferTree();
}

function profileTree() {
  if (isViewerOpen()) showInViewer('');
  startCapture(find('#cpu form', HTMLFormElement), true);
}

export function watchProcesses() {
  let last = { seconds: 0, used: /** @type {Map<number, number>} */ (new Map()) };
  byId('profile-tree').onclick = profileTree;

  // A failure here is one of the status too, which reports it.
  poll(PERIOD_MS, async () => {
    /** @type {Process[]} */
    const processes = await (await request(routeUrl('processes'))).json();
    const seconds = performance.now() / 1000;
    showProcesses(
      processes.map((process) => {
        const used = process.cpu_seconds - (last.used.get(process.pid) ?? NaN);
        return { ...process, cores: Math.max(used, 0) / (seconds - last.seconds) };
      }),
    );
    last = { seconds, used: new Map(processes.map(({ pid, cpu_seconds: used }) => [pid, used])) };
  });
}
