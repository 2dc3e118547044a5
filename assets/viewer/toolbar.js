// The controls that choose what the graph shows.

import { byId, find, make, say } from '../common/dom.js';
import { formatMoment, formatShare, formatValue } from '../common/units.js';
import { commonTypes } from './stacks.js';
import { changeCaptures, changeState, readState } from './state.js';
import { whenChanged } from './view.js';
import { describeWeights, typeTitle } from './words.js';

/** @import { ViewState } from './state.js' */
/** @import { View } from './view.js' */

const VALUES_OFFERED = 500;
const SEARCH_PAUSE_MS = 120;

/** @type {[id: string, change: Partial<ViewState>][]} */
const SWITCHES = [
  ['top-down', { inverted: false }],
  ['inverted', { inverted: true }],
  ['icicle', { flame: false }],
  ['flame', { flame: true }],
];

const KINDS_OF_FRAMES = {
  'mixed-frames': '',
  'python-frames': 'python',
  'native-frames': 'native',
};

/** @param {string} id */
function selectById(id) {
  return find(`#${id}`, HTMLSelectElement);
}

export function listenToToolbar() {
  for (const [id, change] of SWITCHES) {
    byId(id).onclick = () => changeState('inverted' in change ? { ...change, zoom: [] } : change);
  }
  for (const [id, frames] of Object.entries(KINDS_OF_FRAMES)) {
    byId(id).onclick = () => changeState({ frames, zoom: [] });
  }
  byId('toggle-table').onclick = () => changeState({ tableHidden: !readState().tableHidden });
  byId('reset-zoom').onclick = () => changeState({ zoom: [] });
  byId('focus').onclick = () => changeState({ focus: '', zoom: [] });
  byId('show-all').onclick = () => changeState({ focus: '', zoom: [], filters: [], range: null });
  byId('stop-comparing').onclick = () => changeCaptures({ baseline: '' });
  selectById('type').onchange = () => changeState({ type: selectById('type').value });
  selectById('scale').onchange = () => changeState({ scale: selectById('scale').value });
  selectById('group').onchange = () => changeState({ group: selectById('group').value, zoom: [] });

  const search = find('#search', HTMLInputElement);
  let pause = 0;
  search.oninput = () => {
    clearTimeout(pause);
    const apply = () => changeState({ search: search.value }, 'replaceState');
    pause = setTimeout(apply, SEARCH_PAUSE_MS);
  };
  search.onkeydown = ({ key }) => {
    if (key === 'Escape') search.value = '';
    else if (key !== 'Enter') return;
    changeState({ search: search.value }, 'replaceState');
    byId('graph').focus();
  };
}

/**
 * @param {HTMLSelectElement} select
 * @param {ViewState['filters']} filters
 */
function showFilter(select, filters) {
  const value = new Map(filters).get(select.name) ?? '';
  select.value = value;
  // A link or the timeline can choose what the list does not offer.
  if (select.selectedIndex < 0) select.add(new Option(value, value, false, true), 1);
  select.classList.toggle('active', value !== '');
}

/**
 * @param {string} key
 * @param {Map<string, number>} weights
 */
function labelFilter(key, weights) {
  const values = [...weights].sort(([, a], [, b]) => b - a);
  const total = values.reduce((all, [, weight]) => all + weight, 0);
  const select = make('select', { name: key, ariaLabel: `Filter by ${key}` });
  const optionsOf = (/** @type {typeof values} */ some) =>
    some.map(([value, weight]) => new Option(`${value} · ${formatShare(weight, total)}`, value));
  const rest = values.slice(VALUES_OFFERED);
  const more = new Option(`List the other ${formatValue(rest.length, '')}…`, '');
  select.append(new Option(`Any ${key}`, ''), ...optionsOf(values.slice(0, VALUES_OFFERED)));
  if (rest.length) select.append(more);

  select.onchange = () => {
    const { filters } = readState();
    if (select.selectedOptions[0] === more) {
      more.remove();
      for (const option of optionsOf(rest)) select.append(option);
      return showFilter(select, filters);
    }
    const others = filters.filter(([other]) => other !== key);
    changeState({ filters: select.value ? [...others, [key, select.value]] : others });
  };
  return select;
}

/**
 * Fills the lists, which depend on the profile and the type alone.
 * @param {View} view
 */
export function offerChoices({ selected: { model, labelWeights }, baseline }) {
  const { types, duration } = model.profile;
  const offered = commonTypes(types, model.baseline?.types ?? types);
  selectById('type').replaceChildren(...offered.map((t) => new Option(typeTitle(t), t.name)));
  selectById('type').hidden = offered.length < 2;

  const labels = [...labelWeights].filter(([, weights]) => weights.size > 1);
  byId('filters').replaceChildren(...labels.map(([key, weights]) => labelFilter(key, weights)));
  selectById('group').replaceChildren(
    new Option('No grouping', ''),
    ...labels.map(([key]) => new Option(`Group by ${key}`, key)),
  );
  selectById('group').hidden = !labels.length;

  byId('comparison').hidden = !baseline;
  if (!baseline) return;
  const taken = baseline.profile.time ? ` of ${formatMoment(baseline.profile.time)}` : '';
  byId('baseline-title').textContent = baseline.capture.title + taken;
  const haveDurations = duration && baseline.profile.duration;
  const span = formatValue(baseline.profile.duration, 'nanoseconds');
  selectById('scale').replaceChildren(
    new Option(haveDurations ? `as recorded, over ${span}` : 'as recorded', ''),
    ...(haveDurations ? [new Option('scaled to the same duration', 'duration')] : []),
    new Option('scaled to the same total', 'total'),
  );
}

/** @param {View} view */
export function showChoices({ state, selected, matches, zoomed, offersFrames, frames }) {
  for (const [id, change] of SWITCHES) {
    const isOn = change.inverted === state.inverted || change.flame === state.flame;
    byId(id).ariaPressed = `${isOn}`;
  }
  byId('frames').hidden = !offersFrames;
  for (const [id, kind] of Object.entries(KINDS_OF_FRAMES))
    byId(id).ariaPressed = `${kind === frames}`;
  byId('toggle-table').ariaPressed = `${!state.tableHidden}`;
  byId('functions').hidden = state.tableHidden;
  byId('reset-zoom').hidden = !zoomed.parent;
  selectById('type').value = selected.type.name;
  selectById('scale').value = state.scale;
  selectById('group').value = state.group;
  for (const select of byId('filters').querySelectorAll('select'))
    showFilter(select, state.filters);

  const { model } = selected;
  const focused = state.focus && (model.entries[model.findEntry(state.focus)]?.name ?? state.focus);
  say(byId('focus'), focused && `${state.inverted ? 'Callers' : 'Callees'} of ${focused}`);

  const search = find('#search', HTMLInputElement);
  whenChanged('search', [state.search], () => (search.value = state.search));
  const found = matches && (matches.after || matches.before);
  const result = found ? `Matched ${describeWeights(selected, matches)}` : 'No match';
  say(byId('matched'), matches ? result + (matches.isLiteral ? ', as plain text' : '') : '');
}
