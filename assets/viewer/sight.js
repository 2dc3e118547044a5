// The matches of a search that are out of sight: scrolled away, too narrow, or outside the zoom.

import { byId, say } from '../common/dom.js';
import { formatShare } from '../common/units.js';
import { firstMatch, weighMatches } from './totals.js';
import { widthOf } from './tree.js';
import { whenChanged } from './view.js';

/** @import { Graph } from './graph.js' */
/** @import { Matches } from './totals.js' */
/** @import { Tree, TreeNode } from './tree.js' */

/** As a part of the matches. Less is an error of rounding. */
const NEGLIGIBLE = 1e-9;

/**
 * The outermost matches in the tree, heaviest first, without splitting its nodes.
 * @param {Tree} tree
 * @param {Matches} matches
 * @returns {{stack: number, depth: number, weight: number}[]} each by one of its stacks
 */
function listMatches({ model, stacks }, { entries }) {
  const found = new Map();
  stacks.after.forEach((after, stack) => {
    const weight = after + stacks.before[stack];
    const depth = weight && firstMatch(model, stacks, stack, entries) + 1;
    if (!depth) return;
    const sites = stacks.sites.subarray(stacks.offsets[stack], stacks.offsets[stack] + depth);
    const path = sites.reduce((hash, site) => Math.imul(hash, 0x01000193) ^ model.entryOf[site], 1);
    if (!found.has(path)) found.set(path, { stack, depth, weight: 0 });
    found.get(path).weight += weight;
  });
  return [...found.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * The matches on screen, without those that lie within another.
 * @param {Graph} graph
 * @param {Matches} matches
 */
function matchesInSight({ rowsInSight }, { entries }) {
  const nodes = rowsInSight.flatMap((row) => row.map(({ node }) => node));
  const matching = nodes.filter(({ entry }) => entries[entry]);
  const outermost = [];
  let end = 0;
  for (const node of matching.sort((a, b) => a.branch.start - b.branch.start)) {
    if (node.branch.start < end) continue;
    outermost.push(node);
    end = node.branch.end;
  }
  return outermost;
}

/**
 * Offers the way to the matches that cannot be seen, if there are any.
 * @param {Graph} graph
 */
export function pointToMatches(graph) {
  const { view } = graph;
  const matches = view?.matches;
  if (!view || !matches) return say(byId('next-match'), '');
  const all = whenChanged('matched in tree', [view.tree, matches], () =>
    widthOf(weighMatches(view.tree, matches.entries)),
  );
  const unseen = matchesInSight(graph, matches).reduce((rest, node) => rest - widthOf(node), all);
  const text = `Next match (${formatShare(unseen, all)} of them out of sight)`;
  say(byId('next-match'), unseen > all * NEGLIGIBLE ? text : '');
}

/**
 * The heaviest match that is out of sight. From a match, the next lighter one.
 * @param {Graph} graph
 * @returns {TreeNode | undefined}
 */
export function nextMatch(graph) {
  const { view } = graph;
  if (!view?.matches) return undefined;
  const { tree, matches, zoomed } = view;
  const list = whenChanged('match list', [tree, matches], () => listMatches(tree, matches));
  const stacksOf = (/** @type {TreeNode} */ node) => [...tree.stacksOf(node)];
  const seen = new Set(matchesInSight(graph, matches).flatMap(stacksOf));
  const here = new Set(matches.entries[zoomed.entry] ? stacksOf(zoomed) : []);
  const start = list.findIndex(({ stack }) => here.has(stack)) + 1;
  const unseen = [...list.slice(start), ...list.slice(0, start)].find((m) => !seen.has(m.stack));
  const next = unseen ?? list[start % list.length];
  return next && tree.nodeOf(next.stack, next.depth);
}
