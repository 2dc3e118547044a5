// The rows of the timeline: which samples each one shows, and which of those stand out.

import { passesFilters } from './model.js';

/** @import { Model } from './model.js' */
/** @import { Grid, Moments } from './moments.js' */
/** @import { View } from './view.js' */

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {string} id the number of its process or thread, if it has one
 * @property {[key: string, value: string] | null} filter shows its samples alone
 * @property {number[]} samples
 * @property {number} weight
 * @property {boolean} isNested a thread, under its process
 *
 * The weight in each range of a grid, and the part of that which stands out.
 * @typedef {{all: Float64Array, marked: Float64Array}} Sums
 */

const LANES_SHOWN = 100;

/** A filter on one of these picks a lane, and so leaves the others in sight. */
export const LANE_LABELS = ['process', 'pid', 'thread', 'tid'];

/**
 * @param {Model} model
 * @param {Uint8Array} entries
 * @returns {(sample: number) => boolean}
 */
function holdsAnyOf({ profile, parts: [{ firstSite }], entryOf }, entries) {
  const { offsets, stacks } = profile.samples;
  const isMatch = profile.locations.map((frames, location) =>
    frames.some((_, i) => entries[entryOf[firstSite[location] + i]]),
  );
  return (sample) =>
    stacks.subarray(offsets[sample], offsets[sample + 1]).some((location) => isMatch[location]);
}

/**
 * The matches of a search stand out. So does running in a wall profile, whose total never varies.
 * @param {View} view
 * @param {Moments} moments
 * @returns {{kind: 'matches' | 'running' | 'all', test: (sample: number) => boolean}}
 */
function chooseMarks({ selected: { model }, matches, state }, moments) {
  if (matches) return { kind: 'matches', test: holdsAnyOf(model, matches.entries) };
  const hasStates = model.labelSites.has('state') && !new Map(state.filters).has('state');
  if (!moments.areSpans || !hasStates) return { kind: 'all', test: () => true };
  const { labelSets, labelSetOf } = model.profile.samples;
  return {
    kind: 'running',
    test: (sample) => labelSets[labelSetOf[sample]].get('state') === 'running',
  };
}

export class Lanes {
  /**
   * @param {View} view
   * @param {Moments} moments
   */
  constructor(view, moments) {
    const { profile } = view.selected.model;
    const { filters } = view.state;
    const { values, labelSets, labelSetOf } = profile.samples;
    const column = profile.types.indexOf(view.selected.type);
    const marks = chooseMarks(view, moments);
    this.moments = moments;
    this.labelsOf = (/** @type {number} */ sample) => labelSets[labelSetOf[sample]];
    this.values = labelSetOf.map((_, sample) => values[sample * profile.types.length + column]);
    this.markKind = marks.kind;
    this.isMarked = labelSetOf.map((_, sample) => marks.test(sample));

    const passing = (/** @type {typeof filters} */ wanted) => {
      const passes = labelSets.map((labels) => passesFilters(labels, wanted));
      return [...labelSetOf.keys()].filter((i) => this.values[i] > 0 && passes[labelSetOf[i]]);
    };
    const isTimed = (/** @type {number} */ sample) => moments.totals[sample] > 0;
    const chosen = passing(filters);
    const listed = passing(filters.filter(([key]) => !LANE_LABELS.includes(key))).filter(isTimed);
    const processes = this.split(listed, 'pid', 'process');
    const everything = processes.length > 1 ? 'All processes' : profile.program || 'Process';
    const filtered = filters.map((filter) => filter.join(' ')).join(', ');

    /** What the graph shows, but over all of the time. */
    this.whole = this.lane(filtered || everything, chosen.filter(isTimed));
    this.untimedWeight = this.weightOf(chosen.filter((sample) => !isTimed(sample)));
    this.partsWeight = this.weightOf(listed);
    /** Processes and threads. One that would only repeat the lane above it is left out. */
    this.parts =
      processes.length > 1
        ? this.limit(processes, 'processes').flatMap((process) => [
            process,
            ...this.threads(process.samples).map((thread) => ({ ...thread, isNested: true })),
          ])
        : this.threads(listed);
  }

  /** @param {number[]} samples */
  weightOf(samples) {
    return samples.reduce((weight, sample) => weight + this.values[sample], 0);
  }

  /**
   * @param {string} name
   * @param {number[]} samples
   * @returns {Lane}
   */
  lane(name, samples) {
    return { name, id: '', filter: null, samples, weight: this.weightOf(samples), isNested: false };
  }

  /**
   * A lane for each id, or for each name where there are no ids. The heaviest comes first.
   * @param {number[]} samples
   * @param {string} idKey
   * @param {string} nameKey
   * @returns {Lane[]}
   */
  split(samples, idKey, nameKey) {
    const key = samples.some((sample) => this.labelsOf(sample).has(idKey)) ? idKey : nameKey;
    /** @type {Map<string | undefined, number[]>} */
    const groups = new Map();
    for (const sample of samples) {
      const value = this.labelsOf(sample).get(key);
      if (!groups.get(value)?.push(sample)) groups.set(value, [sample]);
    }
    const lanes = [...groups].map(([value, members]) => {
      const labels = this.labelsOf(members[members.length - 1]);
      const lane = this.lane(labels.get(nameKey) ?? nameKey, members);
      if (value === undefined) lane.name = `No ${nameKey}`;
      else lane.filter = [key, value];
      lane.id = labels.get(idKey) ?? '';
      return lane;
    });
    return lanes.sort((a, b) => b.weight - a.weight);
  }

  /** @param {number[]} samples of one process */
  threads(samples) {
    const threads = this.split(samples, 'tid', 'thread');
    return threads.length > 1 ? this.limit(threads, 'threads') : [];
  }

  /**
   * Past a limit, the lightest lanes become one.
   * @param {Lane[]} lanes
   * @param {string} plural
   */
  limit(lanes, plural) {
    if (lanes.length <= LANES_SHOWN + 1) return lanes;
    const rest = lanes.slice(LANES_SHOWN);
    const samples = rest.flatMap((lane) => lane.samples);
    return [...lanes.slice(0, LANES_SHOWN), this.lane(`${rest.length} more ${plural}`, samples)];
  }

  /**
   * @param {Lane} lane
   * @param {Grid} grid
   * @param {boolean} asSpans
   * @returns {Sums}
   */
  sum(lane, grid, asSpans) {
    const [marked, others] = [new Float64Array(grid.count), new Float64Array(grid.count)];
    for (const sample of lane.samples) {
      const sums = this.isMarked[sample] ? marked : others;
      this.moments.addToGrid(sample, this.values[sample], grid, asSpans, sums);
    }
    return { marked, all: others.map((weight, i) => weight + marked[i]) };
  }
}
