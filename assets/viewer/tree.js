// The call tree: its branches with their weights. Those that weigh nothing are left out.

import { digestOf } from './model.js';

/** @import { Branch, Branches } from './branches.js' */
/** @import { Frame } from './pprof.js' */
/** @import { Stacks } from './stacks.js' */

/**
 * @typedef {object} TreeNode
 * @property {TreeNode | null} parent
 * @property {number} entry -1 at the root
 * @property {number} depth
 * @property {Branch} branch
 * @property {number} after
 * @property {number} before
 * @property {TreeNode[] | null} children
 */

/** @param {{after: number, before: number}} weights */
export function widthOf({ after, before }) {
  return after + before;
}

export class Tree {
  /**
   * @param {Branches} branches
   * @param {Stacks} weighed the same stacks, for their weights
   */
  constructor(branches, weighed) {
    const { offsets, sites } = branches.arranged;
    this.branches = branches;
    this.model = branches.model;
    /** @type {Stacks} */
    this.stacks = { ...weighed, offsets, sites };
    this.hasBefore = weighed.before.some((weight) => weight > 0);
    this.root = this.weigh(branches.root, null);
  }

  /**
   * @param {Branch} branch
   * @param {TreeNode | null} parent
   * @returns {TreeNode}
   */
  weigh(branch, parent) {
    const after = this.branches.sum(branch, this.stacks.after);
    const before = this.hasBefore ? this.branches.sum(branch, this.stacks.before) : 0;
    const { entry, depth } = branch;
    return { parent, entry, depth, branch, after, before, children: null };
  }

  /**
   * Widest first.
   * @param {TreeNode} node
   */
  children(node) {
    if (node.children) return node.children;
    const children = [];
    for (const branch of this.branches.children(node.branch)) {
      const child = this.weigh(branch, node);
      if (widthOf(child)) children.push(child);
    }
    node.children = children;
    return children.sort((a, b) => widthOf(b) - widthOf(a) || a.entry - b.entry);
  }

  /**
   * Those that pass through the node and have weight.
   * @param {TreeNode} node
   */
  stacksOf({ branch: { start, end } }) {
    const { after, before } = this.stacks;
    return this.branches.order.subarray(start, end).filter((i) => after[i] || before[i]);
  }

  /**
   * The digests of the entries from the root's child to the node.
   * @param {TreeNode} node
   */
  pathTo(node) {
    const path = [];
    for (; node.parent; node = node.parent) path.push(digestOf(this.model.entries[node.entry]));
    return path.reverse();
  }

  /**
   * The node at the end of the path, or at as much of it as this tree has.
   * @param {string[]} path
   */
  follow(path) {
    const { entries } = this.model;
    let node = this.root;
    for (const digest of path) {
      const child = this.children(node).find(({ entry }) => digestOf(entries[entry]) === digest);
      if (!child) break;
      node = child;
    }
    return node;
  }

  /**
   * The node that a stack passes through at a depth.
   * @param {number} stack one that has weight
   * @param {number} depth
   */
  nodeOf(stack, depth) {
    const { offsets, sites } = this.stacks;
    let node = this.root;
    for (const site of sites.subarray(offsets[stack], offsets[stack] + depth)) {
      node = this.children(node).find(({ entry }) => entry === this.model.entryOf[site]) ?? node;
    }
    return node;
  }

  /**
   * The source lines that the node's weight passes through, heaviest first.
   * @param {TreeNode} node not the root
   */
  lines(node) {
    const { offsets, sites, after, before } = this.stacks;
    /** @type {Map<number, number>} */
    const bySite = new Map();
    for (const stack of this.stacksOf(node)) {
      const site = sites[offsets[stack] + node.depth - 1];
      bySite.set(site, (bySite.get(site) ?? 0) + after[stack] + before[stack]);
    }

    /** @type {Map<string, {frame: Frame, weight: number}>} */
    const byLine = new Map();
    for (const [site, weight] of bySite) {
      const frame = this.model.sites[site];
      const key = `${frame.file}:${frame.line}`;
      byLine.set(key, { frame, weight: weight + (byLine.get(key)?.weight ?? 0) });
    }
    return [...byLine.values()].sort((a, b) => b.weight - a.weight);
  }
}
