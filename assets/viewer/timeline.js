// The timeline: a strip for the whole, under it those of threads or a heat map, and the range.

import { darkTheme } from '../common/canvas.js';
import { byId, find, make, say } from '../common/dom.js';
import { formatShare, formatValue } from '../common/units.js';
import { axisTicks, describeRange } from './clock.js';
import { LANE_LABELS, Lanes } from './lanes.js';
import { clamp, HeatMap, Strip } from './plots.js';
import { changeState, readState } from './state.js';
import { whenChanged } from './view.js';

/** @import { Lane } from './lanes.js' */
/** @import { TimeRange } from './moments.js' */
/** @import { View } from './view.js' */

const FEW_SAMPLES = 30;
// Samples come on the kernel's ticks, so in a shorter time two of one thread may seem to overlap.
const STEADY_MS = 50;
const MARK_NOTES = {
  all: '',
  matches: 'Matches are in colour.',
  running: 'Running is in colour, waiting in grey.',
};

/** @param {string} id */
function canvasOf(id) {
  return find(`#${id} canvas`, HTMLCanvasElement);
}

/** @param {[key: string, value: string]} filter */
function toggleFilter([key, value]) {
  const { filters } = readState();
  const isOn = new Map(filters).get(key) === value;
  const others = filters.filter(([other]) => !LANE_LABELS.includes(other));
  changeState({ filters: isOn ? others : [...others, [key, value]] });
}

/**
 * @param {Lane} lane
 * @param {number} total
 */
function laneRow({ name, id, filter, weight, isNested }, total) {
  const label = make(
    'button',
    { className: 'link name', title: `${name} ${id}`, disabled: !filter },
    make('span', {}, name),
    make('small', {}, id),
    make('small', { className: 'number' }, formatShare(weight, total)),
  );
  if (filter) label.onclick = () => toggleFilter(filter);
  const plot = make('div', { className: 'strip' }, make('canvas'));
  return make('div', { className: isNested ? 'lane nested' : 'lane' }, label, plot);
}

export class Timeline {
  constructor() {
    /** @type {View | null} */
    this.view = null;
    /** @type {Lanes | null} */
    this.lanes = null;
    /** @type {TimeRange} From the left edge to the right. */
    this.shown = { from: 0, to: 1 };
    this.width = 0;
    /** @type {Map<HTMLCanvasElement, Strip | HeatMap>} */
    this.plots = new Map();
    /** @type {HeatMap | null} */
    this.heatMap = null;
    new ResizeObserver(() => this.draw()).observe(canvasOf('whole'));
  }

  /** @param {View} view */
  show(view) {
    const { model, type } = view.selected;
    const { moments } = model;
    const { filters, search, window } = view.state;
    byId('timeline').hidden = !moments;
    this.view = moments && view;
    if (!moments) return;

    this.shown = window ?? moments.extent;
    this.lanes = whenChanged('lanes', [model, type, JSON.stringify(filters), search], () => {
      const lanes = new Lanes(view, moments);
      this.listLanes(lanes, new Map(filters));
      return lanes;
    });
    const hasParts = this.lanes.parts.length > 0;
    const detail = view.state.detail || (hasParts ? 'threads' : 'heat');
    byId('show-threads').hidden = !hasParts;
    byId('show-threads').ariaPressed = `${detail === 'threads'}`;
    byId('show-heat').ariaPressed = `${detail === 'heat'}`;
    byId('parts').hidden = detail !== 'threads' || !hasParts;
    byId('heat').hidden = detail !== 'heat';
    byId('zoom-out').hidden = !window;
    this.draw();
  }

  /**
   * @param {Lanes} lanes
   * @param {Map<string, string>} filters
   */
  listLanes({ whole, parts, partsWeight }, filters) {
    const list = byId('parts');
    const focused = [...list.children].findIndex((row) => row.contains(document.activeElement));
    const rows = parts.map((lane) => {
      const row = laneRow(lane, partsWeight);
      const isChosen = lane.filter !== null && filters.get(lane.filter[0]) === lane.filter[1];
      find('button', HTMLElement, row).ariaPressed = `${isChosen}`;
      return row;
    });
    list.replaceChildren(...rows);
    rows[focused]?.querySelector('button')?.focus({ preventScroll: true });
    byId('whole-name').textContent = byId('whole-name').title = whole.name;
  }

  draw() {
    const { view, lanes, shown } = this;
    this.width = canvasOf('whole').clientWidth;
    if (!view || !lanes || !this.width) return;
    const inputs = [lanes, shown.from, shown.to, this.width, view.state.detail, darkTheme.matches];
    whenChanged('plots', inputs, () => {
      this.plots.clear();
      this.drawAxis();
      this.drawWhole(lanes, view.selected.type.unit);
      if (!byId('parts').hidden) this.drawParts(lanes);
      this.heatMap = byId('heat').hidden ? null : new HeatMap(lanes, shown, this.width);
      if (!this.heatMap) return;
      this.plots.set(canvasOf('heat'), this.heatMap);
      byId('column-length').textContent = `+${formatValue(this.heatMap.column / 1000, '')} s`;
    });
    this.showRange(view.state.range);
  }

  drawAxis() {
    const marks = axisTicks(this.shown, this.width).map(({ x, text }) => {
      const mark = make('span', {}, text);
      mark.style.left = `${x}px`;
      return mark;
    });
    byId('axis').replaceChildren(...marks);
    // A time whose end is cut off would read as another time.
    const last = marks.at(-1);
    if (last && last.offsetLeft + last.offsetWidth > this.width) last.remove();
  }

  /**
   * @param {Lanes} lanes
   * @param {string} unit
   */
  drawWhole(lanes, unit) {
    const canvas = canvasOf('whole');
    const strip = new Strip(lanes, lanes.whole, this.shown, this.width);
    strip.draw(canvas, { width: this.width, height: canvas.clientHeight }, strip.peak);
    this.plots.set(canvas, strip);

    const perSecond = 1000 * strip.peakRate(lanes.moments.weighTime ? STEADY_MS : 0);
    const rate =
      unit === 'nanoseconds' && lanes.moments.weighTime
        ? `${(perSecond / 1e9).toFixed(1)} ${lanes.moments.areSpans ? 'threads' : 'cores'}`
        : `${formatValue(perSecond, unit)}/s`;
    const { offsets } = lanes.moments;
    const count = lanes.whole.samples.reduce((sum, i) => sum + offsets[i + 1] - offsets[i], 0);
    // Each bar is then one sample, and its height says nothing of the load.
    const isSparse = count < FEW_SAMPLES && lanes.moments.weighTime && !lanes.moments.areSpans;
    byId('peak').textContent = isSparse ? `samples: only ${count}` : `up to ${rate}`;
  }

  /**
   * They have one scale, so that their heights compare.
   * @param {Lanes} lanes
   */
  drawParts(lanes) {
    const canvases = byId('parts').querySelectorAll('canvas');
    const strips = lanes.parts.map((lane) => new Strip(lanes, lane, this.shown, this.width));
    const peak = strips.reduce((most, strip) => Math.max(most, strip.peak), 0);
    const size = { width: this.width, height: canvases[0].clientHeight };
    strips.forEach((strip, i) => {
      strip.draw(canvases[i], size, peak);
      this.plots.set(canvases[i], strip);
    });
  }

  /** @param {TimeRange | null} range that of the view, or one that is being dragged */
  showRange(range) {
    const { lanes, shown } = this;
    if (!lanes) return;
    const { classList, style } = byId('lanes');
    classList.toggle('has-range', range !== null);
    const percent = (/** @type {number} */ time) =>
      `${clamp((100 * (time - shown.from)) / (shown.to - shown.from), 0, 100)}%`;
    style.setProperty('--from', range && percent(range.from));
    style.setProperty('--to', range && percent(range.to));
    const canvas = canvasOf('heat');
    this.heatMap?.draw(canvas, { width: this.width, height: canvas.clientHeight }, range);

    say(byId('range'), range ? describeRange(range) : '');
    byId('clear-range').hidden = !range;
    byId('zoom-in').hidden = !range || (range.from === shown.from && range.to === shown.to);
    const untimed = formatShare(lanes.untimedWeight, lanes.untimedWeight + lanes.whole.weight);
    const notes = [MARK_NOTES[lanes.markKind]];
    if (!range) notes.unshift('Drag to select a range.');
    else if (lanes.untimedWeight) notes.unshift(`${untimed} has no time, and is in no range.`);
    byId('timeline-note').textContent = notes.join(' ');
  }
}
