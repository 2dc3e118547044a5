// The shape of the call tree. A branch is a run of stacks that start alike, and is split only when
// its children are asked for, so the work follows what is drawn and not the size of the profile.
// The shape does not depend on weights, and so serves for every range of time.

/** @import { Model } from './model.js' */
/** @import { Arranged } from './stacks.js' */

/**
 * @typedef {object} Branch
 * @property {number} entry -1 at the root
 * @property {number} depth
 * @property {number} start its run in the order
 * @property {number} end
 * @property {Branch[] | null} children
 */

export class Branches {
  /**
   * @param {Model} model
   * @param {Arranged} arranged
   */
  constructor(model, arranged) {
    this.model = model;
    this.arranged = arranged;
    this.order = Uint32Array.from(arranged.members);
    /** @type {Branch} */
    this.root = { entry: -1, depth: 0, start: 0, end: this.order.length, children: null };

    // Scratch space for split().
    this.childOfEntry = new Int32Array(model.entries.length).fill(-1);
    this.childOfStack = new Int32Array(this.order.length);
    this.unsorted = new Uint32Array(this.order.length);
  }

  /** @param {Branch} branch */
  children(branch) {
    return (branch.children ??= this.split(branch));
  }

  /**
   * @param {Branch} branch
   * @param {Float64Array} weights of each stack
   */
  sum({ start, end }, weights) {
    const { order } = this;
    let total = 0;
    for (let i = start; i < end; i++) total += weights[order[i]];
    return total;
  }

  /** @param {Branch} branch */
  split({ depth, start, end }) {
    const { order, childOfEntry, childOfStack, unsorted } = this;
    const { offsets, sites } = this.arranged;
    const { entryOf } = this.model;
    /** @type {Branch[]} */
    const children = [];

    // A counting sort, in which `end` first counts. Stacks that stop here go last.
    for (let i = start; i < end; i++) {
      const stack = (unsorted[i] = order[i]);
      const at = offsets[stack] + depth;
      childOfStack[i] = -1;
      if (at >= offsets[stack + 1]) continue;
      const entry = entryOf[sites[at]];
      if (childOfEntry[entry] < 0) {
        childOfEntry[entry] = children.length;
        children.push({ entry, depth: depth + 1, start: 0, end: 0, children: null });
      }
      children[(childOfStack[i] = childOfEntry[entry])].end++;
    }
    let next = start;
    for (const child of children) {
      childOfEntry[child.entry] = -1;
      child.start = next;
      next += child.end;
      child.end = child.start;
    }
    for (let i = start; i < end; i++) {
      order[childOfStack[i] < 0 ? next++ : children[childOfStack[i]].end++] = unsorted[i];
    }
    return children;
  }
}
