// A profile, or two to compare, with their functions and labels numbered in common.

import { MARKERS } from './markers.js';
import { Moments } from './moments.js';
import { comparedNames } from './python.js';

/** @import { Frame, Profile } from './pprof.js' */

/**
 * What a box stands for: a function, a mark such as [cut], or the value of a label.
 * Its owner gives it its colour: its Python package, or else its module.
 * @typedef {{name: string, module: string, owner: string, kind: 'code' | 'mark' | 'label'}} Entry
 */

/** The value of a label on the samples that lack it. */
const NO_LABEL = '(none)';

/**
 * What stands for an entry in a URL, and so means the same in any profile.
 * @param {Entry | Frame} entry
 */
export function fullName({ name, module }) {
  return module ? `${module}!${name}` : name;
}

/** @param {string} text */
export function hashOf(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return hash >>> 0;
}

/**
 * A short form of the full name. A path of C++ names would not fit in a URL.
 * @param {Entry} entry
 */
export function digestOf(entry) {
  return hashOf(fullName(entry)).toString(36);
}

/**
 * @param {Map<string, string>} labels
 * @param {string} key
 */
export function labelValue(labels, key) {
  return labels.get(key) ?? NO_LABEL;
}

/**
 * @param {Map<string, string>} labels
 * @param {[key: string, value: string][]} filters
 */
export function passesFilters(labels, filters) {
  return filters.every(([key, value]) => labelValue(labels, key) === value);
}

export class Model {
  /**
   * @param {Profile} profile
   * @param {Profile} [baseline]
   */
  constructor(profile, baseline) {
    this.profile = profile;
    this.baseline = baseline;
    /** Of the profile. A baseline always counts whole. */
    this.moments = profile.samples.moments.times.length ? new Moments(profile) : null;
    /** @type {(frame: Frame) => string} The same for all the frames of an entry. */
    this.keyOf = baseline ? comparedNames(profile, baseline) : fullName;
    /** @type {Entry[]} */
    this.entries = [];
    /** @type {Map<string, number>} */
    this.entryByKey = new Map();
    /** @type {Frame[]} A site is a position here: one line of one function. */
    this.sites = [];
    /** @type {number[]} */
    this.entryOf = [];

    /** The sites of location i run from firstSite[i] up to firstSite[i + 1]. */
    this.parts = (baseline ? [profile, baseline] : [profile]).map((source) => {
      const firstSite = [this.sites.length];
      for (const frames of source.locations) {
        for (const frame of frames) this.addSite(frame, MARKERS.has(frame.name) ? 'mark' : 'code');
        firstSite.push(this.sites.length);
      }
      return { source, firstSite };
    });

    /** @type {Map<string, Map<string, number>>} For each key, a site for each value. */
    this.labelSites = new Map();
    this.addLabels(this.parts.flatMap(({ source }) => source.samples.labelSets));
  }

  /**
   * The entry that has this full name, or else this name. -1 if there is none.
   * @param {string} name
   */
  findEntry(name) {
    const exact = this.entries.findIndex((entry) => fullName(entry) === name);
    return exact >= 0 ? exact : this.entries.findIndex((entry) => entry.name === name);
  }

  /**
   * @param {Frame} frame
   * @param {Entry['kind']} kind
   */
  addSite(frame, kind) {
    const key = `${kind}/${this.keyOf(frame)}`;
    const entry = this.entryByKey.get(key) ?? this.entries.length;
    if (entry === this.entries.length) {
      this.entryByKey.set(key, entry);
      const { name, module } = frame;
      this.entries.push({ name, module, owner: frame.package ?? module, kind });
    }
    this.entryOf.push(entry);
    return this.sites.push(frame) - 1;
  }

  /** @param {Map<string, string>[]} labelSets */
  addLabels(labelSets) {
    for (const key of new Set(labelSets.flatMap((labels) => [...labels.keys()]))) {
      const sites = new Map();
      for (const value of new Set(labelSets.map((labels) => labelValue(labels, key)))) {
        const frame = { name: `${key}: ${value}`, module: '', file: '', line: 0, inlined: false };
        sites.set(value, this.addSite(frame, 'label'));
      }
      this.labelSites.set(key, sites);
    }
  }
}
