// Self and total weights for each function, and searching among functions.

import { compileSearch } from '../common/search.js';
import { shortName } from './words.js';

/** @import { Model } from './model.js' */
/** @import { Selected, Stacks } from './stacks.js' */

/**
 * In a difference, self and total are changes.
 * @typedef {{entry: number, self: number, total: number}} FunctionTotal
 *
 * @typedef {object} Matches
 * @property {Uint8Array} entries 1 for each entry that matches
 * @property {boolean} isLiteral the text was not taken as a regular expression
 * @property {number} after the weights of the stacks that hold a match
 * @property {number} before
 */

/**
 * @param {Selected} selected
 * @returns {FunctionTotal[]}
 */
export function functionTotals({ model, stacks: { offsets, sites, after, before } }) {
  const entryOf = Int32Array.from(model.entryOf);
  const self = new Float64Array(model.entries.length);
  const total = new Float64Array(model.entries.length);
  const lastStack = new Int32Array(model.entries.length).fill(-1);
  for (let stack = 0; stack < after.length; stack++) {
    const weight = after[stack] - before[stack];
    const end = offsets[stack + 1];
    if (!weight || end === offsets[stack]) continue;
    self[entryOf[sites[end - 1]]] += weight;
    for (let at = offsets[stack]; at < end; at++) {
      const entry = entryOf[sites[at]];
      // A recursive function counts once in each stack.
      if (lastStack[entry] !== stack) total[entry] += weight;
      lastStack[entry] = stack;
    }
  }
  return model.entries
    .map((_, entry) => ({ entry, self: self[entry], total: total[entry] }))
    .filter(({ entry }) => lastStack[entry] >= 0);
}

/**
 * The position of the first of these entries in a stack, or -1.
 * @param {Model} model
 * @param {Stacks} stacks
 * @param {number} stack
 * @param {Uint8Array} entries
 */
export function firstMatch({ entryOf }, { offsets, sites }, stack, entries) {
  for (let at = offsets[stack]; at < offsets[stack + 1]; at++) {
    if (entries[entryOf[sites[at]]]) return at - offsets[stack];
  }
  return -1;
}

/**
 * The weights of the stacks that hold any of these entries.
 * @param {{model: Model, stacks: Stacks}} source
 * @param {Uint8Array} entries
 */
export function weighMatches({ model, stacks }, entries) {
  const weights = { after: 0, before: 0 };
  for (let stack = 0; stack < stacks.after.length; stack++) {
    const [after, before] = [stacks.after[stack], stacks.before[stack]];
    if (!(after || before) || firstMatch(model, stacks, stack, entries) < 0) continue;
    weights.after += after;
    weights.before += before;
  }
  return weights;
}

/**
 * A function matches by its whole name, or by the short one that a narrow box shows.
 * @param {Model} model
 * @param {string} text
 */
export function matchEntries(model, text) {
  const names = model.entries.map(({ name, kind }) =>
    kind === 'label' ? [] : [name, shortName(name)],
  );
  const { pattern, isLiteral } = compileSearch(text, names.flat());
  const entries = Uint8Array.from(names, (both) => Number(both.some((name) => pattern.test(name))));
  return { entries, isLiteral };
}
