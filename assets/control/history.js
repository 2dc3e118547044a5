// The card of the history: its charts, and what choosing a range in them does.

import { darkTheme } from '../common/canvas.js';
import { byId, find, messageOf, say } from '../common/dom.js';
import { chosenPid } from '../common/server.js';
import { formatSpan } from '../common/units.js';
import { setDefaultScope } from './capture.js';
import { Chart, formatClock } from './chart.js';
import { isAnswering } from './fate.js';
import { isViewerOpen, showInViewer, viewerFragment } from './frame.js';
import { Picker } from './picker.js';
import { describeSpan, KIND_TITLES, showRange } from './ranges.js';
import { fetchSeries, fetchTreeSeries, valueAt } from './series.js';
import { formatBytes, formatCores } from './words.js';

/** @import { Scene } from './chart.js' */
/** @import { Viewed } from './frame.js' */
/** @import { Series, Span } from './series.js' */
/** @import { Status } from './status.js' */

const SHORTEST_VIEW_SECONDS = 20;
const LIVE_POINTS = 120;
/** The tree's series take a request for each process, so a large tree is asked less often. */
const PAUSE_MS_PER_PROCESS = 250;

const ownPid = document.body.dataset.pid ?? '';

const state = {
  /** @type {Series | undefined} */
  series: undefined,
  fetchedAt: 0,
  nextFetchAt: 0,
  kind: 'cpu',
  pid: chosenPid === 'all' ? 'all' : ownPid,
  isScopeSettled: chosenPid !== '',
  prefersTree: false,
  viewSeconds: Infinity,
  /** @type {Viewed} */
  viewed: {},
};

const cpuChart = new Chart(
  find('#cpu-chart', HTMLCanvasElement),
  [['cpu_cores', '--accent']],
  1,
  formatCores,
);
const memoryChart = new Chart(
  find('#memory-chart', HTMLCanvasElement),
  [
    ['resident_bytes', '--link'],
    ['heap_bytes', '--accent'],
  ],
  2 ** 20,
  (bytes) => formatBytes(bytes).replace(/\.0+ /, ' '),
);
let lastPickedChart = cpuChart;
const picker = new Picker({ limits, highlight: busiestTime, changed: draw, picked: pick });

/** @returns {Span | undefined} */
function limits() {
  if (!state.series?.profiles || !isAnswering()) return undefined;
  return { from: Math.max(state.series.from, cpuChart.view.from), to: cpuChart.view.to };
}

function busiestTime() {
  const { time = [], cpu_cores: cores = [] } = state.series ?? {};
  const inView = [...time.keys()].filter((i) => time[i] > cpuChart.view.from);
  return time[inView.sort((a, b) => cores[b] - cores[a])[0]] - 0.5;
}

/**
 * It stands still while a range is being chosen, and the chosen ranges do not scroll out of it.
 * @param {Series} series
 */
function viewOf({ from, to }) {
  if (picker.span) return cpuChart.view;
  const { shown, baseline } = state.viewed;
  const starts = [shown, baseline].map((capture) => capture?.range?.from ?? Infinity);
  const start = Math.max(from, Math.min(to - state.viewSeconds, ...starts));
  return { from: Math.min(start, to - SHORTEST_VIEW_SECONDS), to };
}

/** @param {Series} series */
function marksOf(series) {
  const { shown, baseline } = state.viewed;
  const part = series.profiles?.[state.kind];
  /** @type {Scene['marks']} */
  const marks = [];
  if (part?.shortened && part.from) {
    marks.push({ from: series.from, to: part.from, label: 'no stacks', color: '--warning' });
  }
  if (baseline?.range) marks.push({ ...baseline.range, label: 'baseline', color: '--muted' });
  if (shown?.range) marks.push({ ...shown.range, label: 'shown', color: '--link' });
  if (picker.span) marks.push({ ...picker.span, label: '', color: '--link' });
  return marks;
}

/** @param {Series} series */
function describeCursor(series) {
  const { span, cursor } = picker;
  if (span) return describeSpan(span);
  if (cursor === undefined) return '';
  const cores = formatCores(valueAt(series, 'cpu_cores', cursor) ?? 0);
  const resident = formatBytes(valueAt(series, 'resident_bytes', cursor) ?? 0);
  return `${formatClock(cursor)}: ${cores} CPU, ${resident}`;
}

function hint() {
  const { shown, baseline } = state.viewed;
  if (!limits()) return '';
  if (!shown?.range) return 'Drag across a spike to see what the program did then.';
  if (!baseline) return 'Drag across another time to compare it with this one.';
  return 'Red is more than in the baseline. Drag again to start anew.';
}

/**
 * @param {string} group
 * @param {string} value
 */
function showPressed(group, value) {
  for (const button of byId(group).querySelectorAll('button')) {
    button.ariaPressed = `${button.value === value}`;
  }
}

function draw() {
  const { series, viewed } = state;
  showPressed('kinds', state.kind);
  showPressed('scopes', state.pid);
  showPressed('spans', `${state.viewSeconds}`);
  byId('swap').hidden = !(viewed.shown?.range && viewed.baseline?.range);
  if (!series) return;
  byId('history-tools').hidden = !series.profiles;
  const scene = { series, view: viewOf(series), marks: marksOf(series), cursor: picker.cursor };
  cpuChart.draw(scene);
  memoryChart.draw(scene);
  say(byId('history-hint'), hint());
  byId('history-cursor').textContent = describeCursor(series);
}

/**
 * Whether they share less than half of the shorter one.
 * @param {Span} a
 * @param {Span} b
 */
function areApart(a, b) {
  const shared = Math.min(a.to, b.to) - Math.max(a.from, b.from);
  return shared < Math.min(a.to - a.from, b.to - b.from) / 2;
}

/**
 * A range apart from the one that is shown is compared with it. One on top of it corrects it.
 * @param {Span} span
 * @param {Chart} chart
 */
function pick(span, chart) {
  if (chart !== lastPickedChart) state.kind = chart === memoryChart ? 'allocs' : 'cpu';
  lastPickedChart = chart;
  const { shown, baseline } = state.viewed;
  const first = shown?.range;
  const isAlike = first?.kind === state.kind && shown?.pid === state.pid;
  const compares = isAlike && !baseline && areApart(span, first);
  showRange(state, span, compares ? shown : undefined);
}

/** Shows the same ranges for another kind of profile, or for other processes. */
function reopen() {
  const { shown, baseline } = state.viewed;
  if (shown?.range) showRange(state, shown.range, baseline?.range);
  draw();
}

/** @param {string} kind */
function chooseKind(kind) {
  const why = state.series?.profiles?.[kind].unavailable;
  say(byId('history-error'), why ? `${KIND_TITLES[kind]}: not in the history, as ${why}.` : '');
  if (why) return;
  state.kind = kind;
  reopen();
}

/** @param {string} pid this process's, or 'all' */
function chooseScope(pid) {
  state.pid = pid;
  state.isScopeSettled = true;
  setDefaultScope(pid === 'all');
  refreshSeries();
  reopen();
}

/** In place of the flat charts of an idle master, unless the user has asked for those. */
export function preferTree() {
  state.prefersTree = true;
  if (!state.isScopeSettled && state.series?.profiles && !picker.span) chooseScope('all');
}

/** @param {string} seconds */
function showLast(seconds) {
  if (!state.series) return;
  const to = state.series.to + (performance.now() - state.fetchedAt) / 1000;
  state.viewSeconds = Number(seconds);
  showRange(state, { from: Math.max(state.series.from, to - state.viewSeconds), to });
}

/** @param {Series} series */
function describeLosses({ profiles = {}, to }) {
  return Object.entries(profiles).flatMap(([kind, { shortened, from, unavailable }]) => {
    if (kind === 'cpu' && unavailable) return `It holds no CPU profiles, as ${unavailable}.`;
    if (!shortened || !from) return [];
    const held = formatSpan(Math.max(0, to - from));
    return `The history is full, so “${KIND_TITLES[kind]}” only goes back ${held}.`;
  });
}

async function refreshSeries() {
  const { pid } = state;
  state.nextFetchAt = Infinity;
  let pause = 0;
  try {
    const tree = pid === 'all' ? await fetchTreeSeries() : undefined;
    const series = tree?.series ?? (await fetchSeries({ pid }));
    if (pid !== state.pid) return;
    Object.assign(state, { series, fetchedAt: performance.now() });
    pause = PAUSE_MS_PER_PROCESS * (tree?.added ?? 0);
    const notes = describeLosses(series);
    if (tree?.failures.length) {
      notes.push(
        `Left out: ${tree.failures.length} of the processes (${messageOf(tree.failures[0])}).`,
      );
    }
    say(byId('history-notes'), notes.join(' '));
    const whose = tree ? `; the sum of the ${tree.added} processes that run now` : '';
    say(byId('history-facts'), `keeps ${formatSpan(series.window_seconds ?? 0)}${whose}`);
  } catch (error) {
    say(byId('history-notes'), `The charts are not up to date. ${messageOf(error)}`);
  } finally {
    state.nextFetchAt = performance.now() + pause;
    draw();
    if (state.prefersTree) preferTree();
  }
}

/**
 * Without a history, the charts show what the page has seen since it was opened.
 * @param {Status} status
 * @param {number} cores
 */
function addLivePoint(status, cores) {
  const now = Date.now() / 1000;
  const old = state.series?.profiles ? undefined : state.series;
  /** @type {<T>(values: T[] | undefined, value: T) => T[]} */
  const extend = (values, value) => [...(values ?? []), value].slice(-LIVE_POINTS);
  const time = extend(old?.time, now);
  state.series = {
    from: time[0],
    to: now,
    time,
    cpu_cores: extend(old?.cpu_cores, cores),
    resident_bytes: extend(old?.resident_bytes, status.resident_bytes),
    heap_bytes: extend(old?.heap_bytes, status.heap_allocated_bytes),
  };
  say(
    byId('history-notes'),
    `There is no history: ${status.history_unavailable}. ` +
      'These charts began when you opened the page. To see where the time goes, take a capture.',
  );
  draw();
}

/**
 * @param {Status} status just received, and of the page's process
 * @param {number} cores in use since the status before
 */
export function updateHistory(status, cores) {
  if (status.history_unavailable) addLivePoint(status, cores);
  else if (performance.now() >= state.nextFetchAt) refreshSeries();
}

/** @param {Viewed} viewed */
export function markViewed(viewed) {
  const { range, pid } = viewed.shown ?? {};
  state.viewed = viewed;
  if (!isViewerOpen()) state.viewSeconds = Infinity;
  if (range) Object.assign(state, { kind: range.kind, isScopeSettled: true });
  if (range && (pid === 'all' || pid === ownPid)) state.pid = pid;
  draw();
}

/**
 * @param {string} group
 * @param {(value: string) => void} choose
 */
function onChoice(group, choose) {
  for (const button of byId(group).querySelectorAll('button')) {
    button.onclick = () => choose(button.value);
  }
}

export function setUpHistory() {
  byId('history').hidden = false;
  onChoice('kinds', chooseKind);
  onChoice('scopes', chooseScope);
  onChoice('spans', showLast);
  byId('swap').onclick = () => {
    const { shown, baseline } = state.viewed;
    if (shown && baseline) showInViewer(viewerFragment(baseline, shown));
  };
  byId('history').onkeydown = ({ key, defaultPrevented }) => {
    if (key === 'Escape' && !defaultPrevented && isViewerOpen()) showInViewer('');
  };
  for (const chart of [cpuChart, memoryChart]) picker.listenTo(chart);
  new ResizeObserver(draw).observe(cpuChart.canvas);
  darkTheme.addEventListener('change', draw);
}
