// Self and total weights for each function, and searching among functions.

import { compileSearch } from '../common/search.js';

/** @import { Selected } from './stacks.js' */

/**
 * In a difference, self and total are changes.
 * @typedef {{entry: number, self: number, total: number}} FunctionTotal
 *
 * @typedef {object} Matches
 * @property {Uint8Array} entries 1 for each entry that matches
 * @property {boolean} isLiteral the text is no regular expression, and was taken as it stands
 * @property {number} after the weights of the stacks that hold a match
 * @property {number} before
 */

/**
 * @param {Selected} selected
 * @returns {FunctionTotal[]}
 */
export function functionTotals({ model, stacks: { offsets, sites, after, before } }) {
  const self = new Float64Array(model.entries.length);
  const total = new Float64Array(model.entries.length);
  const lastStack = new Int32Array(model.entries.length).fill(-1);
  for (let stack = 0; stack < after.length; stack++) {
    const weight = after[stack] - before[stack];
    const end = offsets[stack + 1];
    for (let at = offsets[stack]; weight && at < end; at++) {
      const entry = model.entryOf[sites[at]];
      // A recursive function counts once in each stack.
      if (lastStack[entry] !== stack) total[entry] += weight;
      lastStack[entry] = stack;
      if (at === end - 1) self[entry] += weight;
    }
  }
  return model.entries
    .map((_, entry) => ({ entry, self: self[entry], total: total[entry] }))
    .filter(({ entry }) => lastStack[entry] >= 0);
}

/**
 * @param {Selected} selected
 * @param {string} text
 * @returns {Matches | null}
 */
export function findMatches({ model, stacks: { offsets, sites, after, before } }, text) {
  if (!text) return null;
  const { pattern, isLiteral } = compileSearch(text);
  const entries = Uint8Array.from(model.entries, ({ name, kind }) =>
    Number(kind !== 'label' && pattern.test(name)),
  );
  const matches = { entries, isLiteral, after: 0, before: 0 };
  for (let stack = 0; stack < after.length; stack++) {
    let at = offsets[stack];
    while (at < offsets[stack + 1] && !entries[model.entryOf[sites[at]]]) at++;
    if (at === offsets[stack + 1]) continue;
    matches.after += after[stack];
    matches.before += before[stack];
  }
  return matches;
}
