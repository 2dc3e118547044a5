// Python's frames: the package of each, and the views that show one kind of frame alone.
// src/lib/profile/view.c and python_file.c do the same for the formats that the server writes.

import { MARKERS } from './markers.js';

/** @import { Frame, Profile } from './pprof.js' */

export const PYTHON_MAPPING = '[python]';

/** The package of all that is neither installed nor part of Python. */
export const OWN_PYTHON = 'Python program';
const STANDARD_LIBRARY = 'Python library';

/**
 * @param {string} file
 * @returns {{module: string, package: string}} the module is the end of the file's path
 */
export function placeOfPython(file) {
  // A command such as bin/gunicorn only starts its package.
  const command = /\/bin\/([^/.]+)$/.exec(file)?.[1];
  const installed = /.*\/(?:site|dist)-packages\/(.+)/.exec(file)?.[1] ?? command;
  if (installed) return { module: installed, package: installed.split(/[/.]/)[0] };
  const standard = /.*\/lib(?:64)?\/python3[^/]*\/(.+)/.exec(file)?.[1];
  if (standard || file.startsWith('<frozen ')) {
    return { module: standard ?? file, package: STANDARD_LIBRARY };
  }
  return { module: file.split('/').slice(-2).join('/'), package: file && OWN_PYTHON };
}

/** @param {Frame[]} location */
function isPython([frame]) {
  return frame.package !== undefined;
}

/** @param {Profile} profile */
function pythonModules({ locations }) {
  return new Set(locations.filter(isPython).map(([frame]) => frame.module));
}

/**
 * The files that are in another folder in the baseline, as when each release has its own.
 * @param {Set<string>} modules
 * @param {Set<string>} earlier the baseline's
 * @returns {Map<string, string>} the present module of each earlier one
 */
function movedModules(modules, earlier) {
  const fileName = (/** @type {string} */ module) => module.slice(module.lastIndexOf('/') + 1);
  const gone = [...earlier].filter((module) => !modules.has(module));
  const fresh = [...modules].filter((module) => !earlier.has(module));
  const moved = new Map();
  for (const module of gone) {
    const isAlike = (/** @type {string} */ other) => fileName(other) === fileName(module);
    const places = fresh.filter(isAlike);
    if (places.length === 1 && gone.filter(isAlike).length === 1) moved.set(module, places[0]);
  }
  return moved;
}

/**
 * What matches the functions of two profiles. Two builds, or two formats, need not agree on native
 * modules, but many Python functions share a name. Those go by what folded stacks call them.
 * @param {Profile} profile
 * @param {Profile} baseline
 * @returns {(frame: Frame) => string}
 */
export function comparedNames(profile, baseline) {
  const moved = movedModules(pythonModules(profile), pythonModules(baseline));
  // In mzfg, for one, a Python function has nothing but its name.
  const bareNames = new Set(
    [profile, baseline]
      .filter(({ locations }) => !locations.some(isPython))
      .flatMap(({ locations }) => locations.flat().map(({ name }) => name)),
  );
  return (frame) => {
    const { name, module } = frame;
    const hasFile = isPython([frame]) && module && !bareNames.has(name);
    return hasFile ? `${name} (${moved.get(module) ?? module})` : name;
  };
}

/**
 * Whether there is a choice between kinds of frames.
 * @param {Profile} profile
 */
export function isMixed({ locations }) {
  const isNative = (/** @type {Frame[]} */ frames) =>
    !isPython(frames) && !MARKERS.has(frames[0].name);
  return locations.some(isPython) && locations.some(isNative);
}

/**
 * The same samples, with one kind of frame. A stack that has none keeps its weight under a marker.
 * @param {Profile} profile
 * @param {string} kind 'python' or 'native'; anything else gives the mixed view
 * @returns {Profile}
 */
export function withFrames(profile, kind) {
  if (kind !== 'python' && kind !== 'native') return profile;
  const { locations, samples } = profile;
  const isShown = locations.map((frames) => isPython(frames) === (kind === 'python'));
  const stacks = new Uint32Array(
    samples.stacks.length + samples.whole.stacks.length + samples.labelSetOf.length,
  );
  const offsets = [0];
  let size = 0;
  for (let i = 0; i < samples.labelSetOf.length; i++) {
    const source =
      samples.whole.offsets[i + 1] > samples.whole.offsets[i] ? samples.whole : samples;
    const stack = source.stacks.subarray(source.offsets[i], source.offsets[i + 1]);
    const isMarkerAlone = stack.length === 1 && MARKERS.has(locations[stack[0]][0].name);
    for (const location of stack) if (isShown[location] || isMarkerAlone) stacks[size++] = location;
    if (size === offsets[i]) stacks[size++] = locations.length;
    offsets.push(size);
  }
  const name = kind === 'python' ? '[native]' : '[stripped]';
  return {
    ...profile,
    locations: [...locations, [{ name, module: '', file: '', line: 0, inlined: false }]],
    samples: { ...samples, offsets, stacks: stacks.slice(0, size) },
  };
}
