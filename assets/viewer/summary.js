// The words around the graph: the capture's header, its warnings, and the legend.

import { byId, make, say, swatch } from '../common/dom.js';
import { isServed, routeUrl } from '../common/server.js';
import { formatMoment, formatShare, formatValue } from '../common/units.js';
import { changeColor } from './colors.js';
import { describeWeights, typeTitle } from './words.js';

/** @import { View } from './view.js' */

const WARNING = 'Warning: ';
const SAMPLING_TIME = 'Sampling time (s): ';
const MODULES_SHOWN = 6;

/**
 * @param {string} term
 * @param {string} value
 */
function headerItem(term, value) {
  return make('div', {}, make('dt', {}, term), make('dd', {}, value));
}

/**
 * An idle process's warning names busier ones as pid=N. Each becomes a link to that one's page.
 * @param {string} text
 */
function warningNotice(text) {
  const parts = text.split(/\b(pid=(?:\d+|all))\b/).map((part, i) => {
    if (i % 2 === 0 || !isServed) return part;
    return make('a', { href: routeUrl('', new URLSearchParams(part)).href }, part);
  });
  return make('p', { className: 'notice warning' }, ...parts);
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
    const { module } = selected.model.entries[entry];
    if (module) weights.set(module, (weights.get(module) ?? 0) + self);
  }
  return [...weights]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MODULES_SHOWN)
    .map(([module, self]) =>
      item(palette.ofModule(module), `${module} ${formatShare(self, selected.after)}`),
    );
}

/** @param {View} view */
export function showSummary(view) {
  const { selected, shown, baseline } = view;
  const { executable, comments, time, duration } = shown.profile;
  const name = shown.capture.isFile ? shown.capture.title : executable || 'Profile';
  const total =
    selected.mode === 'plain'
      ? formatValue(selected.after, selected.type.unit)
      : describeWeights(selected, selected);
  document.title = `${name} · ${typeTitle(selected.type)}`;
  byId('title').textContent = name;
  byId('total').replaceChildren(`${typeTitle(selected.type)} `, make('b', {}, total));

  const header = [];
  const warnings = [];
  if (shown.capture.pid) header.push(headerItem('pid', shown.capture.pid));
  if (time) header.push(headerItem('Taken', formatMoment(time)));
  if (duration) header.push(headerItem('Duration', formatValue(duration, 'nanoseconds')));
  for (const comment of comments) {
    if (duration && comment.startsWith(SAMPLING_TIME)) continue;
    const colon = comment.indexOf(': ');
    if (comment.startsWith(WARNING)) warnings.push(comment.slice(WARNING.length));
    else if (colon < 0) header.push(headerItem('Note', comment));
    else header.push(headerItem(comment.slice(0, colon), comment.slice(colon + 2)));
  }
  for (const comment of baseline?.profile.comments ?? []) {
    if (comment.startsWith(WARNING)) warnings.push(`Baseline: ${comment.slice(WARNING.length)}`);
  }
  byId('header').replaceChildren(...header);
  byId('warnings').replaceChildren(...warnings.map(warningNotice));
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

  const isNarrowed = state.filters.length > 0 || state.focus >= 0;
  let nothing =
    `Nothing was recorded for “${typeTitle(selected.type)}”. ` +
    'The program may have been idle, or nothing changed: try again while it is at work.';
  if (state.range && selected.model.moments) nothing = 'No sample lies in this range of time.';
  if (isNarrowed) nothing = 'No sample passes these filters.';
  say(byId('nothing'), tree.root.end ? '' : nothing);
}
