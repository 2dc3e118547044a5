// Where the boxes of a zoomed tree go, row by row.

import { widthOf } from './tree.js';

/** @import { Tree, TreeNode } from './tree.js' */

/**
 * The rest is the span of those of its children that are too narrow to draw.
 * @typedef {{node: TreeNode, x: number, width: number, restX: number, restWidth: number}} Box
 */

const NARROWEST_BOX = 1.5;
const NEARLY_ALL = 0.95;

/**
 * @param {TreeNode} node
 * @param {number} x
 * @param {number} width
 * @returns {Box}
 */
function newBox(node, x, width) {
  return { node, x, width, restX: x, restWidth: 0 };
}

/**
 * The first of so many rows to show. That is the root's, unless most stacks end beyond them, as
 * under a web framework. Then it is the first from which about the most stacks end in sight.
 * @param {Box[][]} rows
 * @param {number} count
 */
export function firstRowToShow(rows, count) {
  const widths = rows.map((row) => row.reduce((sum, { width }) => sum + width, 0));
  const ending = widths.map((width, first) => width - (widths[first + count] ?? 0));
  if (!rows.length || ending[0] >= widths[0] / 2) return 0;
  const most = ending.reduce((a, b) => Math.max(a, b));
  return ending.findIndex((width) => width >= NEARLY_ALL * most);
}

/**
 * @param {Tree} tree
 * @param {TreeNode} zoomed fills the width, as do its ancestors
 * @param {number} width
 * @returns {Box[][]} by depth, each row from left to right
 */
export function layOut(tree, zoomed, width) {
  if (!widthOf(zoomed)) return [];
  const rows = [];
  for (let node = zoomed.parent; node; node = node.parent) rows.push([newBox(node, 0, width)]);
  rows.reverse();

  const scale = width / widthOf(zoomed);
  for (let row = [newBox(zoomed, 0, width)]; row.length;) {
    rows.push(row);
    const next = [];
    for (const box of row) {
      for (const child of tree.children(box.node)) {
        const childWidth = widthOf(child) * scale;
        if (childWidth < NARROWEST_BOX) {
          box.restWidth += childWidth;
        } else {
          next.push(newBox(child, box.restX, childWidth));
          box.restX += childWidth;
        }
      }
    }
    row = next;
  }
  return rows;
}
