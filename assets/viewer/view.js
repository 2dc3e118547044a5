// All that is shown for a state. Each step is worked out again only when its inputs change.

import { Branches } from './branches.js';
import { Palette } from './colors.js';
import { Model } from './model.js';
import { isMixed, withFrames } from './python.js';
import { arrangeStacks, collectStacks, commonTypes, selectStacks } from './stacks.js';
import { functionTotals, matchEntries, weighMatches } from './totals.js';
import { Tree } from './tree.js';
import { typeTitle } from './words.js';

/** @import { Opened } from './sources.js' */
/** @import { ViewState } from './state.js' */
/** @typedef {ReturnType<typeof buildView>} View */

/** @type {Map<string, {inputs: unknown[], result: unknown}>} */
const remembered = new Map();

/**
 * @template T
 * @param {string} step
 * @param {unknown[]} inputs
 * @param {() => T} work
 * @returns {T}
 */
export function whenChanged(step, inputs, work) {
  let last = remembered.get(step);
  if (!last?.inputs.every((input, i) => input === inputs[i])) {
    last = { inputs, result: work() };
    remembered.set(step, last);
  }
  return /** @type {T} */ (last.result);
}

/**
 * @param {Opened} shown
 * @param {Opened} baseline
 */
export function checkComparable(shown, baseline) {
  if ([shown, baseline].some(({ profile }) => profile.samples.values.some((value) => value < 0))) {
    throw new Error('These cannot be compared: one of them is itself a difference.');
  }
  const [a, b] = [shown.profile, baseline.profile];
  const mixesGrowthWithSnapshot =
    [...a.types, ...b.types].some(({ isGrowth }) => isGrowth) && !(a.duration && b.duration);
  if (commonTypes(a.types, b.types).length && !mixesGrowthWithSnapshot) return;
  const [ours, theirs] = [a, b].map(({ defaultType }) => typeTitle(defaultType));
  throw new Error(
    `These cannot be compared: this profile measures “${ours}”, and ${baseline.capture.title} ` +
      `measures “${theirs}”. Choose a profile of the same kind.`,
  );
}

/**
 * @param {ViewState} state
 * @param {Opened} shown
 * @param {Opened} [baseline]
 */
export function buildView(state, shown, baseline) {
  const { type, filters, scale, group, focus, inverted, search, range } = state;
  const offersFrames = whenChanged('mixed', [shown], () => isMixed(shown.profile));
  const frames = offersFrames && ['python', 'native'].includes(state.frames) ? state.frames : '';
  const model = whenChanged('model', [shown, baseline, frames], () => {
    if (baseline) checkComparable(shown, baseline);
    return new Model(
      withFrames(shown.profile, frames),
      baseline && withFrames(baseline.profile, frames),
    );
  });
  const collected = whenChanged('collected', [model, type, JSON.stringify(filters)], () =>
    collectStacks(model, state),
  );
  const selected = whenChanged('selected', [collected, range?.from, range?.to, scale, group], () =>
    selectStacks(collected, state),
  );
  const branches = whenChanged(
    'branches',
    [collected, focus, inverted, group],
    () => new Branches(model, arrangeStacks(collected, state)),
  );
  const tree = whenChanged('tree', [branches, selected], () => new Tree(branches, selected.stacks));
  const found = whenChanged('found', [model, search], () => search && matchEntries(model, search));
  return {
    state,
    shown,
    baseline,
    offersFrames,
    frames,
    selected,
    tree,
    zoomed: tree.follow(state.zoom),
    palette: whenChanged('palette', [model], () => new Palette(model)),
    totals: whenChanged('totals', [selected], () => functionTotals(selected)),
    matches: whenChanged('matches', [selected, found], () =>
      found ? { ...found, ...weighMatches(selected, found.entries) } : null,
    ),
  };
}
