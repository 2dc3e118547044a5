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
