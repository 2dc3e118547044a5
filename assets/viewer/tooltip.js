// The details of the box under the pointer or the keyboard's cursor.

import { byId, make } from '../common/dom.js';
import { formatShare } from '../common/units.js';
import { MARKERS } from './markers.js';
import { widthOf } from './tree.js';
import { whenChanged } from './view.js';
import { describeWeights, shortPath } from './words.js';

/** @import { TreeNode } from './tree.js' */
/** @import { View } from './view.js' */

const LINES_SHOWN = 4;
const POINTER_GAP = 14;

/**
 * @param {string} term
 * @param {string} value
 */
function fact(term, value) {
  return [make('dt', {}, term), make('dd', {}, value)];
}

/**
 * @param {View} view
 * @param {TreeNode} node
 */
export function describeBox({ selected, tree, state, zoomed }, node) {
  const entry = selected.model.entries[node.entry];
  const facts = make('dl', {}, ...fact('Total', describeWeights(selected, node)));
  if (zoomed.parent && node.depth > zoomed.depth && selected.mode === 'plain') {
    facts.append(...fact('Of the zoom', formatShare(node.after, zoomed.after)));
  }
  const content = [make('strong', {}, entry?.name ?? 'all'), facts];
  if (entry?.kind === 'mark') content.push(make('p', {}, MARKERS.get(entry.name) ?? ''));
  if (entry?.kind !== 'code') return content;

  if (!state.inverted) {
    const self = { after: node.after, before: node.before };
    for (const child of tree.children(node)) {
      self.after = Math.max(0, self.after - child.after);
      self.before = Math.max(0, self.before - child.before);
    }
    facts.append(...fact('Self', describeWeights(selected, self)));
  }
  const lines = tree.lines(node);
  const inlined = lines.every(({ frame }) => frame.inlined) ? ' (inlined)' : '';
  if (entry.module) facts.append(...fact('Module', entry.module + inlined));
  for (const { frame, weight } of lines.filter((line) => line.frame.file).slice(0, LINES_SHOWN)) {
    const place = shortPath(frame.file) + (frame.line ? `:${frame.line}` : '');
    facts.append(...fact(lines.length > 1 ? formatShare(weight, widthOf(node)) : 'Source', place));
  }
  return content;
}

/**
 * @param {View} view
 * @param {TreeNode} node
 * @param {{clientX: number, clientY: number}} near
 */
export function showTooltip(view, node, near) {
  placeTooltip([view, node], () => describeBox(view, node), near);
}

/**
 * @param {unknown[]} subject while it stays the same, so does the content
 * @param {() => HTMLElement[]} content
 * @param {{clientX: number, clientY: number}} near
 */
export function placeTooltip(subject, content, { clientX, clientY }) {
  const tooltip = byId('tooltip');
  whenChanged('tooltip', subject, () => tooltip.replaceChildren(...content()));
  tooltip.hidden = false;
  const { offsetWidth, offsetHeight } = tooltip;
  const x = Math.min(clientX + POINTER_GAP, innerWidth - offsetWidth - POINTER_GAP);
  const fitsBelow = clientY + POINTER_GAP + offsetHeight < innerHeight;
  const y = fitsBelow ? clientY + POINTER_GAP : clientY - POINTER_GAP - offsetHeight;
  tooltip.style.translate = `${Math.max(0, x)}px ${Math.max(0, y)}px`;
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}
