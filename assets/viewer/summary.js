// The words around the graph: the capture's header, its warnings, and the legend.

import { byId, make, say, swatch } from '../common/dom.js';
import { isServed, pageWindow, routeUrl } from '../common/server.js';
import {
  formatChange,
  formatMoment,
  formatShare,
  formatValue,
  inBinaryUnits,
} from '../common/units.js';
import { changeColor } from './colors.js';
import { durationShown } from './stacks.js';
import { widthOf } from './tree.js';
import { describeWeights, typeTitle } from './words.js';

/** @import { View } from './view.js' */

const WARNING = 'Warning: ';
const SAMPLING_TIME = 'Sampling time (s): ';
const MODULES_SHOWN = 6;

/** Two durations are alike while the longer is under this many times the shorter. */
const ALIKE_RATIO = 1.1;

/**
 * @param {string} term
 * @param {string} value
 */
function headerItem(term, value) {
  return make('div', {}, make('dt', {}, term), make('dd', {}, value));
}

/**
 * The same profile of another process, if this page's address asks for a profile. Otherwise that
 * process's control page.
 * @param {View} view
 * @param {string} pid
 */
function urlOfProcess({ state }, pid) {
  if (state.capture) return routeUrl('', { pid });
  const url = new URL(pageWindow.location.href);
  url.searchParams.set('pid', pid);
  url.hash = '';
  return url;
}

/**
 * An idle process's warning names busier ones as pid=N. Each becomes a link.
 * @param {View} view
 * @param {string} text
 */
function warningNotice(view, text) {
  const parts = text.split(/\bpid=(\d+|all)\b/).map((part, i) => {
    if (i % 2 === 0) return part;
    if (!isServed || view.shown.capture.isFile) return `pid=${part}`;
    return make('a', { href: urlOfProcess(view, part).href }, `pid=${part}`);
  });
  return make('p', { className: 'notice warning' }, ...parts);
}

/**
 * @param {View} view
 * @returns {string[]} a warning, if the comparison is unfair
 */
function unequalLengths({ selected: { model }, state }) {
  const lengths = [durationShown(model, state.range), model.baseline?.duration ?? 0];
  const [shorter, longer] = [Math.min(...lengths), Math.max(...lengths)];
  if (state.scale || !shorter || longer < ALIKE_RATIO * shorter) return [];
  const [ours, theirs] = lengths.map((length) => formatValue(length, 'nanoseconds'));
  return [
    `This compares ${ours} with a baseline of ${theirs}, so the same work looks like a change. ` +
      'Choose “scaled to the same duration”.',
  ];
}

/** @param {View} view */
function describeTotal({ selected }) {
  const { mode, type, after } = selected;
  if (mode !== 'plain') return describeWeights(selected, selected);
  return (type.isGrowth ? formatChange : formatValue)(after, type.unit);
}

/** @param {View} view */
function legend({ selected, totals, palette }) {
  const item = (/** @type {string} */ color, /** @type {string} */ text) =>
    make('span', {}, swatch(color), text);
  if (selected.mode !== 'plain') {
    return [
      item(changeColor({ after: 1, before: 0 }), 'more'),
      item(changeColor({ after: 0, before: 1 }), 'less'),
    ];
  }

  /** @type {Map<string, number>} */
  const weights = new Map();
  for (const { entry, self } of totals) {
    const { owner } = selected.model.entries[entry];
    if (owner) weights.set(owner, (weights.get(owner) ?? 0) + self);
  }
  return [...weights]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MODULES_SHOWN)
    .map(([owner, self]) =>
      item(palette.ofOwner(owner), `${owner} ${formatShare(self, selected.after)}`),
    );
}

/** @param {View} view */
export function showSummary(view) {
  const { selected, shown, baseline } = view;
  const { program, comments, time, duration } = shown.profile;
  const name = shown.capture.isFile ? shown.capture.title : program || 'Profile';
  document.title = `${name} · ${typeTitle(selected.type)}`;
  byId('title').textContent = name;
  byId('total').replaceChildren(`${typeTitle(selected.type)} `, make('b', {}, describeTotal(view)));

  const header = [];
  const warnings = unequalLengths(view);
  if (shown.capture.pid) header.push(headerItem('pid', shown.capture.pid));
  if (time) header.push(headerItem('Taken', formatMoment(time)));
  if (duration) header.push(headerItem('Duration', formatValue(duration, 'nanoseconds')));
  for (const comment of comments) {
    if (duration && comment.startsWith(SAMPLING_TIME)) continue;
    if (shown.capture.pid && comment.startsWith('pid: ')) continue;
    const colon = comment.indexOf(': ');
    if (comment.startsWith(WARNING)) warnings.push(comment.slice(WARNING.length));
    else if (colon < 0) header.push(headerItem('Note', comment));
    else header.push(headerItem(comment.slice(0, colon), inBinaryUnits(comment.slice(colon + 2))));
  }
  for (const comment of baseline?.profile.comments ?? []) {
    if (comment.startsWith(WARNING)) warnings.push(`Baseline: ${comment.slice(WARNING.length)}`);
  }
  byId('header').replaceChildren(...header);
  byId('warnings').replaceChildren(...warnings.map((text) => warningNotice(view, text)));
  byId('legend').replaceChildren(...legend(view));
}

/** @param {View} view */
export function showHint({ selected, state, tree, zoomed }) {
  const side = state.flame ? 'above' : 'below';
  const relation = state.inverted ? 'its callers' : 'what it calls';
  const width = {
    plain: 'its share',
    changes: 'its change',
    comparison: 'its share of both profiles',
  }[selected.mode];
  const zoomedName = selected.model.entries[zoomed.entry]?.name;
  byId('hint').textContent = zoomedName
    ? `${describeWeights(selected, zoomed)} in ${zoomedName}`
    : `A box is a function, as wide as ${width}, with ${relation} ${side} it. Click one to zoom.`;

  const isNarrowed = state.filters.length > 0 || state.focus !== '';
  let nothing =
    `Nothing was recorded for “${typeTitle(selected.type)}”. ` +
    'The program may have been idle, or nothing changed: try again while it is at work.';
  if (state.range && selected.model.moments) nothing = 'No sample lies in this range of time.';
  if (isNarrowed) nothing = 'No sample passes these filters.';
  if (state.focus && selected.model.findEntry(state.focus) < 0) {
    nothing = 'This profile does not have that function.';
  }
  const isEmpty = !widthOf(tree.root);
  say(byId('nothing'), isEmpty ? nothing : '');
  byId('show-all').hidden = !isEmpty || !(isNarrowed || state.range);
  byId('show-details').hidden = !zoomedName;
}
