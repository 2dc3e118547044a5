// Choosing a range of time in a chart, by mouse, finger or keyboard.

/** @import { Chart } from './chart.js' */
/** @import { Span } from './series.js' */

/** A shorter drag is a click, which chooses at least this much time around it. */
const DRAG_PIXELS = 4;
const CLICK_SECONDS = 4;

/** @type {Record<string, number>} how far each key moves the cursor, as a share of the chart */
const MOVES = { ArrowLeft: -0.01, ArrowRight: 0.01, PageUp: -0.1, PageDown: 0.1, Home: -1, End: 1 };

export class Picker {
  /** @type {number | undefined} the time under the pointer, or where the keys have led */
  cursor;

  /** @type {number | undefined} where the range began that is being chosen */
  anchor;

  /**
   * @param {object} host
   * @param {() => Span | undefined} host.limits what can be chosen
   * @param {() => number} host.highlight where the keys start
   * @param {() => void} host.changed
   * @param {(span: Span, chart: Chart) => void} host.picked
   */
  constructor(host) {
    this.host = host;
  }

  /** The range so far. */
  get span() {
    const { anchor, cursor } = this;
    if (anchor === undefined || cursor === undefined) return undefined;
    return { from: Math.min(anchor, cursor), to: Math.max(anchor, cursor) };
  }

  /** @param {number} time */
  limit(time) {
    const { from, to } = this.host.limits() ?? { from: time, to: time };
    return Math.min(Math.max(time, from), to);
  }

  /**
   * @param {number} [cursor]
   * @param {number} [anchor]
   */
  set(cursor, anchor) {
    this.cursor = cursor === undefined ? undefined : this.limit(cursor);
    this.anchor = anchor === undefined ? undefined : this.limit(anchor);
    this.host.changed();
  }

  /** @param {Chart} chart */
  finish(chart) {
    const { cursor } = this;
    if (cursor === undefined) return;
    let span = this.span;
    if (!span || chart.xOf(span.to) - chart.xOf(span.from) < DRAG_PIXELS) {
      const reach = Math.max(CLICK_SECONDS, (chart.view.to - chart.view.from) / 50) / 2;
      span = { from: this.limit(cursor - reach), to: this.limit(cursor + reach) };
    }
    this.set(cursor);
    this.host.picked(span, chart);
  }

  /**
   * @param {KeyboardEvent} event
   * @param {Chart} chart
   */
  press(event, chart) {
    if (!this.host.limits() || event.altKey || event.ctrlKey || event.metaKey) return;
    const cursor = this.cursor ?? this.host.highlight();
    if (event.key in MOVES) {
      const distance = MOVES[event.key] * (chart.view.to - chart.view.from);
      this.set(cursor + distance, event.shiftKey ? (this.anchor ?? cursor) : undefined);
    } else if (event.key === 'Enter') {
      this.set(cursor, this.anchor);
      this.finish(chart);
    } else if (event.key === 'Escape' && this.span) {
      this.set(cursor);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** @param {Chart} chart */
  listenTo(chart) {
    const { canvas } = chart;
    const isDragging = (/** @type {PointerEvent} */ event) =>
      canvas.hasPointerCapture(event.pointerId) && this.anchor !== undefined;
    canvas.onpointerdown = (event) => {
      if (event.button !== 0 || !this.host.limits()) return;
      canvas.setPointerCapture(event.pointerId);
      this.set(chart.timeAt(event.clientX), chart.timeAt(event.clientX));
    };
    canvas.onpointermove = (event) =>
      this.set(chart.timeAt(event.clientX), isDragging(event) ? this.anchor : undefined);
    canvas.onpointerup = (event) => {
      if (isDragging(event)) this.finish(chart);
    };
    canvas.onpointercancel = canvas.onpointerleave = () => this.set();
    canvas.onblur = () => {
      // A press on the other chart moves the focus after it has begun a range.
      if (!canvas.parentElement?.querySelector('canvas:active')) this.set();
    };
    canvas.onfocus = () => {
      if (this.cursor === undefined && this.host.limits()) this.set(this.host.highlight());
    };
    canvas.onkeydown = (event) => this.press(event, chart);
  }
}
