// The colour of each box: by module or Python package, or by change in a difference.

import { darkTheme } from '../common/canvas.js';
import { hashOf } from './model.js';
import { OWN_PYTHON } from './python.js';

/** @import { Entry, Model } from './model.js' */

/** For libraries: far from each other, from the executable's and from that of a match. */
const LIBRARY_HUES = [205, 145, 255, 178, 85, 228, 115, 275, 60];

/** Asking the browser for each box would be slow. */
let isDark = darkTheme.matches;
darkTheme.addEventListener('change', () => (isDark = darkTheme.matches));

/** @param {string} text */
function fractionOf(text) {
  return ((hashOf(text) >>> 8) % 1000) / 1000;
}

/**
 * @param {number} hue
 * @param {number} saturation
 * @param {number} strength from 0, near the background, to 1
 */
function tone(hue, saturation, strength) {
  return isDark
    ? `hsl(${hue} ${saturation * 0.72}% ${20 + 29 * strength}%)`
    : `hsl(${hue} ${saturation}% ${93 - 29 * strength}%)`;
}

export const neutralColor = () => tone(220, 14, 0.25);
export const fadedColor = () => tone(220, 14, 0.05);
export const quietColor = () => tone(220, 14, 0.5);
export const matchColor = () => tone(300, 80, 0.8);

/**
 * Yellow to red on a light page, and red to yellow on a dark one. Matches have their own hue.
 * @param {number} heat from 0 to 1
 * @param {boolean} ofMatches
 */
export function heatColor(heat, ofMatches) {
  const warm = isDark ? 8 + 34 * heat : 44 - 38 * heat;
  const lightness = isDark ? 24 + 42 * heat : 84 - 40 * heat;
  return ofMatches ? `hsl(300 65% ${lightness}%)` : `hsl(${warm} 85% ${lightness}%)`;
}

/**
 * Red for more and blue for less, the stronger the greater the change.
 * @param {{after: number, before: number}} weights
 */
export function changeColor({ after, before }) {
  const change = (after - before) / Math.max(after, before);
  if (Math.abs(change) < 0.02) return neutralColor();
  return tone(change > 0 ? 4 : 214, 88, 0.1 + 0.85 * Math.abs(change));
}

export class Palette {
  /** @param {Model} model */
  constructor({ profile, entries }) {
    /** @type {Map<string, number>} */
    const sizes = new Map();
    for (const { owner } of entries) sizes.set(owner, (sizes.get(owner) ?? 0) + 1);
    // The C library is in nearly every profile, so it has the same colour in all.
    const isLibc = (/** @type {string} */ module) => Number(module.startsWith('libc.so'));
    const libraries = [...sizes]
      .filter(([module]) => module && module !== profile.executable && module !== OWN_PYTHON)
      .sort((a, b) => isLibc(b[0]) - isLibc(a[0]) || b[1] - a[1]);
    this.hues = new Map(
      libraries.map(([module], i) => [module, LIBRARY_HUES[i % LIBRARY_HUES.length]]),
    );
  }

  /**
   * @param {string} owner
   * @param {number} [shade] from 0 to 1; it tells neighbours apart
   */
  ofOwner(owner, shade = 0.5) {
    const hue = this.hues.get(owner);
    if (hue !== undefined) return tone(hue + 12 * (shade - 0.5), 62, 0.45 + 0.25 * shade);
    // The executable goes from red to yellow, but a dark yellow is mud.
    return tone(isDark ? 12 + 18 * shade : 16 + 28 * shade, 92, 0.75 - 0.15 * shade);
  }

  /** @param {Entry | undefined} entry */
  ofEntry(entry) {
    if (entry?.kind !== 'code') return neutralColor();
    return this.ofOwner(entry.owner, fractionOf(entry.name));
  }
}
