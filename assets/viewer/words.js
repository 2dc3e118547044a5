// How types, weights and long names are put to the reader.

import { formatChange, formatShare, formatValue } from '../common/units.js';

/** @import { SampleType } from './pprof.js' */
/** @import { Selected } from './stacks.js' */

const LONGEST_PATH = 60;

const TYPE_TITLES = new Map([
  ['samples', 'Samples'],
  ['cpu', 'CPU time'],
  ['wall', 'Wall-clock time'],
  ['delay', 'Time waiting for locks'],
  ['contentions', 'Waits for locks'],
  ['threads', 'Threads'],
  ['inuse_space', 'Memory in use'],
  ['resident_space', 'Memory resident'],
  ['mapped_space', 'Memory mapped'],
  ['inuse_objects', 'Objects in use'],
  ['alloc_space', 'Memory allocated'],
  ['alloc_objects', 'Objects allocated'],
]);

/** @param {SampleType} type */
export function typeTitle({ name, isGrowth }) {
  const title = TYPE_TITLES.get(name) ?? name;
  return isGrowth ? `Change in ${title.toLowerCase()}` : title;
}

/**
 * @param {Selected} selected
 * @param {{after: number, before: number}} weights
 */
export function describeWeights({ mode, type: { unit }, after: total }, { after, before }) {
  if (mode === 'plain') return `${formatValue(after, unit)} (${formatShare(after, total)})`;
  const change = Math.round(after - before) ? formatChange(after - before, unit) : 'no change';
  return mode === 'comparison'
    ? `${change} (${formatValue(before, unit)} → ${formatValue(after, unit)})`
    : `${change} (${formatValue(after, unit)} up, ${formatValue(before, unit)} down)`;
}

/**
 * Without the parameters and template arguments, which in C++ and Rust bury the name.
 * @param {string} name
 */
export function shortName(name) {
  if (!/[<(]/.test(name) || /operator\W/.test(name)) return name;
  let short = '';
  let depth = 0;
  for (const character of name) {
    const opens = character === '<' || character === '(';
    if (depth === 0 && !(opens && /[\w>]$/.test(short.slice(-1)))) short += character;
    else if (opens) depth++;
    else if (character === '>' || character === ')') depth--;
  }
  return depth === 0 ? short.replace(/ const$/, '') : name;
}

/**
 * The most of the name that fits, dropping its outer scopes, or the module of an address,
 * before its end.
 * @param {string} name
 * @param {number} room in characters
 */
export function fitName(name, room) {
  if (name.length <= room) return name;
  let rest = name;
  for (const separator of name.matchAll(/::|\+(?=0x)/g)) {
    rest = name.slice(separator.index + separator[0].length);
    if (rest.length < room) return `…${rest}`;
  }
  return rest.length <= room ? rest : `${rest.slice(0, room - 1)}…`;
}

/**
 * Without the outer folders of a long path, which are those of the machine that built it.
 * @param {string} path
 */
export function shortPath(path) {
  const slash = path.indexOf('/', path.length - LONGEST_PATH);
  return path.length > LONGEST_PATH && slash >= 0 ? `…${path.slice(slash)}` : path;
}
