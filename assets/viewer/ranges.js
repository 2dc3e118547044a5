// Choosing a range of time, with the pointer or the keyboard.

import { byId, make } from '../common/dom.js';
import { formatValue } from '../common/units.js';
import { describeRange } from './clock.js';
import { cellLength, clamp, columnLength, HeatMap } from './plots.js';
import { changeState, readState } from './state.js';
import { hideTooltip, placeTooltip } from './tooltip.js';
import { typeTitle } from './words.js';

/** @import { TimeRange } from './moments.js' */
/** @import { Strip } from './plots.js' */
/** @import { Timeline } from './timeline.js' */

/** A shorter movement, in pixels, is a click. */
const SHORTEST_DRAG = 3;

/**
 * Where the pointer is on a canvas, across and down, each from 0 to 1.
 * @param {HTMLCanvasElement} canvas
 * @param {PointerEvent} event
 * @returns {[number, number]}
 */
function positionOn(canvas, { clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

/**
 * A click picks a cell of the heat map. On a strip, it clears the range.
 * @param {HTMLCanvasElement} canvas
 * @param {Strip | HeatMap} plot
 * @param {PointerEvent} start
 * @param {PointerEvent} end
 * @returns {TimeRange | null}
 */
function draggedRange(canvas, plot, start, end) {
  const positions = [positionOn(canvas, start), positionOn(canvas, end)];
  if (plot instanceof HeatMap) {
    const [a, b] = positions.map((position) => plot.rangeOf(plot.cellAt(...position)));
    return { from: Math.min(a.from, b.from), to: Math.max(a.to, b.to) };
  }
  const [a, b] = positions.map(([across]) => Math.round(plot.timeAt(across)));
  const isClick = Math.abs(end.clientX - start.clientX) < SHORTEST_DRAG || a === b;
  return isClick ? null : { from: Math.min(a, b), to: Math.max(a, b) };
}

/**
 * @param {Timeline} timeline
 * @param {HTMLCanvasElement} canvas
 * @param {Strip | HeatMap} plot
 * @param {PointerEvent} event
 */
function describeCell({ view, lanes }, canvas, plot, event) {
  if (!view || !lanes) return;
  const { type } = view.selected;
  const [across, down] = positionOn(canvas, event);
  const cell = plot.cellAt(across, down);
  const fact = (/** @type {string} */ term, /** @type {Float64Array} */ weights) => [
    make('dt', {}, term),
    make('dd', {}, formatValue(weights[cell], type.unit)),
  ];
  const facts = make('dl', {}, ...fact(typeTitle(type), plot.sums.all));
  if (lanes.markKind !== 'all') {
    facts.append(...fact(plot.isSearch ? 'Matches' : 'Running', plot.sums.marked));
  }
  const content = [make('strong', {}, describeRange(plot.rangeOf(cell))), facts];
  placeTooltip([plot, cell], () => content, event);
}

/** @param {Timeline} timeline */
function listenToPointer(timeline) {
  const lanes = byId('lanes');
  /** @type {PointerEvent | null} */
  let start = null;

  /**
   * @param {'pointerdown' | 'pointermove' | 'pointerup'} name
   * @param {(canvas: HTMLCanvasElement, plot: Strip | HeatMap, event: PointerEvent) => void} handle
   */
  const onPlot = (name, handle) =>
    lanes.addEventListener(name, (event) => {
      const canvas = event.target instanceof HTMLCanvasElement ? event.target : null;
      const plot = canvas && timeline.plots.get(canvas);
      if (canvas && plot) handle(canvas, plot, event);
    });

  onPlot('pointerdown', (canvas, _, event) => {
    if (event.button !== 0) return;
    start = event;
    canvas.setPointerCapture(event.pointerId);
    hideTooltip();
  });
  onPlot('pointermove', (canvas, plot, event) => {
    if (start) timeline.showRange(draggedRange(canvas, plot, start, event));
    else describeCell(timeline, canvas, plot, event);
  });
  onPlot('pointerup', (canvas, plot, event) => {
    if (start) changeState({ range: draggedRange(canvas, plot, start, event) });
  });
  // This follows the end of a drag, and also a touch that turned out to be a scroll.
  lanes.addEventListener('lostpointercapture', () => {
    start = null;
    timeline.showRange(readState().range);
  });
  lanes.addEventListener('pointerout', hideTooltip);
}

/**
 * The arrows follow the heat map: a column across, and a cell down. With Shift only the end moves.
 * @param {Timeline} timeline
 * @param {KeyboardEvent} event
 * @returns {TimeRange}
 */
function movedRange({ shown, width }, { key, shiftKey }) {
  const column = columnLength(shown, width);
  const step = key === 'ArrowLeft' || key === 'ArrowRight' ? column : cellLength(column);
  const distance = key === 'ArrowLeft' || key === 'ArrowUp' ? -step : step;
  const { range } = readState();
  if (!range || range.to <= shown.from || range.from >= shown.to) {
    return { from: shown.from, to: Math.min(shown.from + step, shown.to) };
  }
  if (shiftKey) {
    const to = Math.min(range.to + distance, shown.to);
    return to > range.from ? { from: range.from, to } : range;
  }
  const shift = clamp(distance, shown.from - range.from, shown.to - range.to);
  return { from: range.from + shift, to: range.to + shift };
}

/** @param {Timeline} timeline */
function listenToKeys(timeline) {
  const lanes = byId('lanes');
  lanes.addEventListener('keydown', (event) => {
    const { key } = event;
    if (event.target !== lanes || event.ctrlKey || event.metaKey || event.altKey) return;
    const step = event.repeat ? 'replaceState' : 'pushState';
    if (key.startsWith('Arrow')) changeState({ range: movedRange(timeline, event) }, step);
    else if (key === 'Enter') changeState({ window: readState().range ?? readState().window });
    else if (key === 'Backspace') changeState({ window: null });
    else if (key === 'Escape' && readState().range) changeState({ range: null });
    else return;
    event.preventDefault();
    event.stopPropagation();
  });
}

/** @param {Timeline} timeline */
export function listenToTimeline(timeline) {
  listenToPointer(timeline);
  listenToKeys(timeline);
  byId('clear-range').onclick = () => changeState({ range: null });
  byId('zoom-in').onclick = () => changeState({ window: readState().range });
  byId('zoom-out').onclick = () => changeState({ window: null });
  for (const detail of ['threads', 'heat']) {
    const button = byId(`show-${detail}`);
    button.onclick = () => changeState({ detail: button.ariaPressed === 'true' ? 'none' : detail });
  }
}
