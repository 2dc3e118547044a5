// The viewer: whenever the state in the URL changes, show it.

import { darkTheme } from '../common/canvas.js';
import { byId, find } from '../common/dom.js';
import { isServed, pageWindow, routeUrl } from '../common/server.js';
import { Graph } from './graph.js';
import { listenToInput } from './input.js';
import { attempt, listenToMenus } from './menus.js';
import { listenToTimeline } from './ranges.js';
import { pointToMatches } from './sight.js';
import { openCapture, openEmbedded } from './sources.js';
import { changeState, readState, STATE_CHANGE } from './state.js';
import { showHint, showSummary } from './summary.js';
import { FunctionTable } from './table.js';
import { Timeline } from './timeline.js';
import { listenToToolbar, offerChoices, showChoices } from './toolbar.js';
import { hideTooltip } from './tooltip.js';
import { buildView, whenChanged } from './view.js';

/** @import { Profile } from './pprof.js' */

const graph = new Graph(pointToMatches);
const table = new FunctionTable();
const timeline = new Timeline();

async function showState() {
  const { hash } = pageWindow.location;
  const state = readState();
  if (!graph.view) document.body.dataset.stage = 'loading';
  try {
    const shown = await openCapture(state.capture);
    const baseline = state.baseline ? await openCapture(state.baseline) : undefined;
    if (hash !== pageWindow.location.hash) return;
    if (!shown) {
      graph.view = null;
      return;
    }

    const view = buildView(state, shown, baseline);
    const { selected, matches } = view;
    const isDark = darkTheme.matches;
    document.body.dataset.stage = 'profile';
    whenChanged('summary', [selected, isDark], () => showSummary(view));
    whenChanged('choices', [selected.model, selected.type], () => offerChoices(view));
    whenChanged('table', [selected, matches, isDark], () => table.show(view));
    if (state.capture) byId('fresh').hidden = true;
    showChoices(view);
    showHint(view);
    hideTooltip();
    timeline.show(view);
    graph.show(view);
  } finally {
    if (!graph.view) document.body.dataset.stage = 'welcome';
  }
}

/**
 * A link to a route takes a new profile, unless it gives a fixed range of the history.
 * @param {Profile} profile
 */
function checkLinkedView({ time }) {
  const query = new URLSearchParams(pageWindow.location.search);
  const isFixed = query.has('from') && query.has('to');
  const { capture, range, window } = readState();
  if (!isServed || isFixed || capture || !query.has('format')) return;
  byId('fresh').hidden = false;
  const isPast = [range, window].some((times) => times && times.to <= time);
  if (isPast) changeState({ range: null, window: null }, 'replaceState');
}

async function start() {
  document.body.dataset.stage = 'loading';
  listenToInput(graph);
  listenToToolbar();
  listenToTimeline(timeline);
  listenToMenus(() => graph.view);
  if (isServed) find('#home', HTMLAnchorElement).href = routeUrl('').href;
  byId('file-formats').hidden = !isServed;

  const savedView = await openEmbedded();
  const own = await openCapture('');
  if (!pageWindow.location.hash) changeState(savedView, 'replaceState');
  else if (own) checkLinkedView(own.profile);
  byId('show-own').hidden = !own;
  byId('show-own').onclick = () => changeState(savedView);
  byId('dismiss-fresh').onclick = () => (byId('fresh').hidden = true);

  const refresh = () => attempt(showState);
  addEventListener(STATE_CHANGE, refresh);
  addEventListener('popstate', refresh);
  darkTheme.addEventListener('change', refresh);
  await showState();
}

attempt(start);
