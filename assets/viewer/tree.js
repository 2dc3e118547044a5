// The call tree. A node is a run of stacks that start alike, and is split into its children only
// when they are asked for, so the work follows what is drawn and not the size of the profile.

import { digestOf } from './model.js';

/** @import { Model } from './model.js' */
/** @import { Frame } from './pprof.js' */
/** @import { Stacks } from './stacks.js' */

/**
 * @typedef {object} TreeNode
 * @property {TreeNode | null} parent
 * @property {number} entry -1 at the root
 * @property {number} depth
 * @property {number} start its run in the tree's order
 * @property {number} end
 * @property {number} after
 * @property {number} before
 * @property {TreeNode[] | null} children
 */

/** @param {{after: number, before: number}} weights */
export function widthOf({ after, before }) {
  return after + before;
}

/**
 * @param {TreeNode | null} parent
 * @param {number} entry
 * @returns {TreeNode}
 */
function newNode(parent, entry) {
  const depth = parent ? parent.depth + 1 : 0;
  return { parent, entry, depth, start: 0, end: 0, after: 0, before: 0, children: null };
}

export class Tree {
  /**
   * @param {Model} model
   * @param {Stacks} stacks
   */
  constructor(model, stacks) {
    this.model = model;
    this.stacks = stacks;
    this.order = new Uint32Array(stacks.after.length);
    this.root = newNode(null, -1);
    stacks.after.forEach((after, i) => {
      if (!after && !stacks.before[i]) return;
      this.order[this.root.end++] = i;
      this.root.after += after;
      this.root.before += stacks.before[i];
    });

    // Scratch space for split().
    this.childOfEntry = new Int32Array(model.entries.length).fill(-1);
    this.childOfStack = new Int32Array(this.order.length);
    this.unsorted = new Uint32Array(this.order.length);
  }

  /**
   * Widest first.
   * @param {TreeNode} node
   */
  children(node) {
    return (node.children ??= this.split(node));
  }

  /** @param {TreeNode} node */
  split(node) {
    const { order, childOfEntry, childOfStack, unsorted } = this;
    const { offsets, sites, after, before } = this.stacks;
    const { entryOf } = this.model;
    /** @type {TreeNode[]} */
    const children = [];

    // A counting sort, in which `end` first counts. Stacks that stop here go last.
    for (let i = node.start; i < node.end; i++) {
      const stack = (unsorted[i] = order[i]);
      const at = offsets[stack] + node.depth;
      childOfStack[i] = -1;
      if (at >= offsets[stack + 1]) continue;
      const entry = entryOf[sites[at]];
      if (childOfEntry[entry] < 0) childOfEntry[entry] = children.push(newNode(node, entry)) - 1;
      const child = children[(childOfStack[i] = childOfEntry[entry])];
      child.end++;
      child.after += after[stack];
      child.before += before[stack];
    }
    let next = node.start;
    for (const child of children) {
      childOfEntry[child.entry] = -1;
      child.start = next;
      next += child.end;
      child.end = child.start;
    }
    for (let i = node.start; i < node.end; i++) {
      order[childOfStack[i] < 0 ? next++ : children[childOfStack[i]].end++] = unsorted[i];
    }
    return children.sort((a, b) => widthOf(b) - widthOf(a) || a.entry - b.entry);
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
    for (const stack of this.order.subarray(node.start, node.end)) {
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
