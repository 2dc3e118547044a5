// The stacks that a view shows: chosen by type, label and function, then arranged for the graph.

import { labelValue, passesFilters } from './model.js';

/** @import { Model } from './model.js' */
/** @import { TimeRange } from './moments.js' */
/** @import { SampleType } from './pprof.js' */
/** @import { ViewState } from './state.js' */

/**
 * A stack has two weights, and their sum is its width. A plain profile has `after` alone. In a
 * comparison `before` is the baseline's; in a profile of changes it is what went down.
 *
 * @typedef {object} Stacks
 * @property {number[]} offsets where each stack starts, and where the last one ends
 * @property {Uint32Array} sites root first
 * @property {Float64Array} after
 * @property {Float64Array} before
 * @property {Map<string, string>[]} labels
 *
 * The same stacks as the graph shows them, and the positions of those that it shows.
 * @typedef {{offsets: number[], sites: Uint32Array, members: number[]}} Arranged
 *
 * @typedef {object} Selected
 * @property {Model} model
 * @property {SampleType} type
 * @property {'plain' | 'changes' | 'comparison'} mode
 * @property {Stacks} stacks
 * @property {number} after the sum over the stacks
 * @property {number} before
 * @property {Map<string, Map<string, number>>} labelWeights by key and value, whatever the filters
 */

/** @param {ArrayLike<number>} numbers */
function sum(numbers) {
  let total = 0;
  for (let i = 0; i < numbers.length; i++) total += numbers[i];
  return total;
}

/**
 * @param {Model} model
 * @param {ViewState} state
 */
function chosenType({ profile, baseline }, state) {
  const type = profile.types.find(({ name }) => name === state.type) ?? profile.defaultType;
  if (!baseline) return type;
  const shared = commonTypes(profile.types, baseline.types);
  return shared.includes(type) ? type : shared[shared.length - 1];
}

/**
 * @param {SampleType[]} types
 * @param {SampleType[]} others
 */
export function commonTypes(types, others) {
  return types.filter((a) => others.some((b) => a.name === b.name && a.unit === b.unit));
}

/** @param {Model['parts'][number]} part */
function countSites({ source: { samples }, firstSite }) {
  let count = 0;
  for (let i = 0; i < samples.stacks.length; i++) {
    count += firstSite[samples.stacks[i] + 1] - firstSite[samples.stacks[i]];
  }
  return count;
}

/**
 * Writes the sites of a sample from its root, and returns the new size.
 * @param {Model['parts'][number]} part
 * @param {number} sample
 * @param {Uint32Array} sites
 * @param {number} size
 */
function appendSites({ source, firstSite }, sample, sites, size) {
  const { offsets, stacks } = source.samples;
  for (let i = offsets[sample + 1] - 1; i >= offsets[sample]; i--) {
    const first = firstSite[stacks[i]];
    for (let site = firstSite[stacks[i] + 1] - 1; site >= first; site--) sites[size++] = site;
  }
  return size;
}

/**
 * The stacks that have the chosen type and labels, over all of the time.
 * @param {Model} model
 * @param {ViewState} state
 */
export function collectStacks(model, state) {
  const type = chosenType(model, state);
  /** @type {number[]} The sample of each of the profile's stacks. The baseline's stacks follow. */
  const sampleOf = [];
  const sites = new Uint32Array(sum(model.parts.map(countSites)));
  const offsets = [0];
  /** @type {number[]} Negative for what counts as before. */
  const weights = [];
  /** @type {Stacks['labels']} */
  const stackLabels = [];
  /** @type {Selected['labelWeights']} */
  const labelWeights = new Map([...model.labelSites.keys()].map((key) => [key, new Map()]));

  let size = 0;
  for (const part of model.parts) {
    const { source } = part;
    const sign = part === model.parts[0] ? 1 : -1;
    const { values, labelSets, labelSetOf } = source.samples;
    const column = source.types.findIndex(({ name }) => name === type.name);
    const passes = labelSets.map((labels) => passesFilters(labels, state.filters));
    const setWeights = labelSets.map(() => 0);

    for (let sample = 0; sample < labelSetOf.length; sample++) {
      const value = values[sample * source.types.length + column] * sign;
      const set = labelSetOf[sample];
      setWeights[set] += Math.abs(value);
      if (value === 0 || !passes[set]) continue;
      size = appendSites(part, sample, sites, size);
      if (sign > 0) sampleOf.push(sample);
      offsets.push(size);
      weights.push(value);
      stackLabels.push(labelSets[set]);
    }

    for (const [key, byValue] of labelWeights) {
      labelSets.forEach((labels, set) => {
        const value = labelValue(labels, key);
        byValue.set(value, (byValue.get(value) ?? 0) + setWeights[set]);
      });
    }
  }
  const after = new Float64Array(weights).map((weight) => Math.max(weight, 0));
  const before = new Float64Array(weights).map((weight) => Math.max(-weight, 0));
  const stacks = { offsets, sites, after, before, labels: stackLabels };
  return { model, type, stacks, sampleOf, labelWeights };
}

/**
 * A copy of the weights, with only what lies in the range. The frames are shared, which is what
 * makes choosing a range quick.
 * @param {ReturnType<typeof collectStacks>} collected
 * @param {TimeRange | null} range
 * @returns {Stacks}
 */
function weighInRange({ model: { moments }, stacks, sampleOf }, range) {
  const [after, before] = [stacks.after.slice(), stacks.before.slice()];
  for (let i = 0; moments && range && i < sampleOf.length; i++) {
    const share = moments.shareIn(sampleOf[i], range);
    after[i] *= share;
    before[i] *= share;
  }
  return { ...stacks, after, before };
}

/**
 * Weight that only moved between lines or threads of the same functions is no change.
 * @param {Model} model
 * @param {Stacks} stacks
 * @param {string} group the key of the label that keeps stacks apart, if any
 */
function cancelOpposites({ entryOf }, { offsets, sites, after, before, labels }, group) {
  /** @type {Map<string, number>} */
  const firstAlike = new Map();
  for (let i = 0; i < after.length; i++) {
    const path = sites.subarray(offsets[i], offsets[i + 1]).map((site) => entryOf[site]);
    const key = `${path.join()} ${labelValue(labels[i], group)}`;
    const first = firstAlike.get(key);
    if (first === undefined) {
      firstAlike.set(key, i);
      continue;
    }
    const change = after[first] - before[first] + after[i] - before[i];
    after[first] = Math.max(change, 0);
    before[first] = Math.max(-change, 0);
    after[i] = before[i] = 0;
  }
}

/**
 * In nanoseconds: of the profile, or of as much of the range as the profile covers.
 * @param {Model} model
 * @param {TimeRange | null} range
 */
export function durationShown({ profile, moments }, range) {
  if (!moments || !range) return profile.duration;
  const covered = Math.min(range.to, moments.extent.to) - Math.max(range.from, moments.extent.from);
  return Math.max(covered, 0) * 1e6;
}

/**
 * @param {Model} model
 * @param {Stacks} stacks
 * @param {ViewState} state
 */
function baselineFactor(model, stacks, { scale, range }) {
  if (scale === 'total') return sum(stacks.after) / sum(stacks.before) || 1;
  if (scale !== 'duration' || !model.profile.duration || !model.baseline?.duration) return 1;
  return durationShown(model, range) / model.baseline.duration;
}

/**
 * @param {ReturnType<typeof collectStacks>} collected
 * @param {ViewState} state
 * @returns {Selected}
 */
export function selectStacks(collected, state) {
  const { model, type, labelWeights } = collected;
  const stacks = weighInRange(collected, state.range);
  const mode = model.baseline ? 'comparison' : sum(stacks.before) ? 'changes' : 'plain';
  if (mode === 'changes') cancelOpposites(model, stacks, state.group);
  if (mode === 'comparison') {
    const factor = baselineFactor(model, stacks, state);
    stacks.before = stacks.before.map((weight) => weight && weight * factor);
  }
  const [after, before] = [sum(stacks.after), sum(stacks.before)];
  return { model, type, mode, stacks, after, before, labelWeights };
}

/**
 * Starts each stack at the function in focus, turns it over if the view is inverted, and puts its
 * group at the root.
 * @param {ReturnType<typeof collectStacks>} collected
 * @param {ViewState} state
 * @returns {Arranged}
 */
export function arrangeStacks({ model, stacks }, { focus, inverted, group }) {
  const groupSites = model.labelSites.get(group);
  if (!focus && !inverted && !groupSites) return { ...stacks, members: [...stacks.labels.keys()] };

  const focused = focus ? model.findEntry(focus) : -1;
  const sites = new Uint32Array(stacks.sites.length + stacks.labels.length);
  /** @type {Arranged} */
  const arranged = { offsets: [0], sites, members: [] };
  const step = inverted ? -1 : 1;
  let size = 0;
  stacks.labels.forEach((labels, i) => {
    let at = inverted ? stacks.offsets[i + 1] - 1 : stacks.offsets[i];
    const end = inverted ? stacks.offsets[i] - 1 : stacks.offsets[i + 1];
    while (focus && at !== end && model.entryOf[stacks.sites[at]] !== focused) at += step;
    if (!focus || at !== end) {
      arranged.members.push(i);
      if (groupSites) sites[size++] = groupSites.get(labelValue(labels, group)) ?? 0;
      for (; at !== end; at += step) sites[size++] = stacks.sites[at];
    }
    arranged.offsets.push(size);
  });
  return arranged;
}
