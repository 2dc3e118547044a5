// The pointer and the keyboard on the graph.

import { byId, find } from '../common/dom.js';
import { nextMatch } from './sight.js';
import { changeState, focusOn, readState } from './state.js';
import { hideTooltip, showTooltip } from './tooltip.js';

/** @import { Graph } from './graph.js' */
/** @import { TreeNode } from './tree.js' */

/**
 * @param {Graph} graph
 * @param {TreeNode | null | undefined} node
 */
function zoomTo({ view }, node) {
  if (view && node) changeState({ zoom: view.tree.pathTo(node) });
}

/**
 * @param {Graph} graph
 * @param {TreeNode | null} node
 * @param {MouseEvent} [pointer]
 */
function pointAt(graph, node, pointer) {
  graph.setCurrent(node);
  if (node && graph.view) showTooltip(graph.view, node, pointer ?? graph.reveal(node));
  else hideTooltip();
}

/**
 * @param {Graph} graph
 * @param {string} arrow
 */
function moveCursor(graph, arrow) {
  const { current, rows, view } = graph;
  if (!view) return;
  const row = rows[current?.depth ?? -1] ?? [];
  const position = row.findIndex(({ node }) => node === current);
  let next;
  if (!current || position < 0) next = view.zoomed;
  else if (arrow === 'ArrowLeft') next = row[position - 1]?.node;
  else if (arrow === 'ArrowRight') next = row[position + 1]?.node;
  else if ((arrow === 'ArrowDown') === view.state.flame) next = current.parent;
  else next = rows[current.depth + 1]?.find(({ node }) => node.parent === current)?.node;
  pointAt(graph, next ?? current);
}

/** Undoes the narrowest of zoom, focus and range. */
function widenView() {
  const { zoom, focus } = readState();
  if (zoom.length) changeState({ zoom: [] });
  else if (focus) changeState({ focus: '' });
  else changeState({ range: null });
}

/**
 * @param {Graph} graph
 * @returns {Map<string, () => void>}
 */
function shortcuts(graph) {
  const focusCurrent = (/** @type {'callers' | 'callees'} */ side) => {
    const entry = (graph.current ?? graph.view?.zoomed)?.entry ?? -1;
    if (graph.view && entry >= 0) focusOn(graph.view.selected.model.entries[entry], side);
  };
  return new Map([
    ['/', () => find('#search', HTMLInputElement).select()],
    ['n', () => byId('next-match').click()],
    ['Backspace', () => zoomTo(graph, graph.view?.zoomed.parent)],
    ['Escape', widenView],
    ['r', () => byId('lanes').focus()],
    ['c', () => focusCurrent('callers')],
    ['d', () => focusCurrent('callees')],
    ['i', () => changeState({ inverted: !readState().inverted, zoom: [] })],
    ['f', () => changeState({ flame: !readState().flame })],
    ['t', () => byId('toggle-table').click()],
    ['o', () => byId('open').click()],
    ['s', () => byId('save').click()],
    ['b', () => byId('compare').click()],
    ['?', () => byId('help').click()],
  ]);
}

/** @param {Graph} graph */
export function listenToInput(graph) {
  const { canvas, scroller } = graph;
  canvas.addEventListener('mousemove', (event) => {
    pointAt(graph, graph.nodeAt(event), event);
    canvas.classList.toggle('on-box', graph.current !== null);
  });
  canvas.addEventListener('mouseleave', () => pointAt(graph, null));
  canvas.addEventListener('click', (event) => zoomTo(graph, graph.nodeAt(event)));
  scroller.addEventListener('blur', () => pointAt(graph, null));
  byId('next-match').onclick = () => zoomTo(graph, nextMatch(graph));

  const actions = shortcuts(graph);
  document.addEventListener('keydown', (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target instanceof Element && target.closest('input, select, dialog')) return;
    const onGraph = target === scroller || target === document.body;

    if (onGraph && key.startsWith('Arrow')) moveCursor(graph, key);
    else if (onGraph && key === 'Enter') zoomTo(graph, graph.current);
    else if (actions.has(key)) actions.get(key)?.();
    else return;
    event.preventDefault();
  });
}
