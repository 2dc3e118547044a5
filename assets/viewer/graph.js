// The flame graph. Its canvas is only as tall as what is on screen, however deep the stacks.

import { startDrawing } from '../common/canvas.js';
import { byId, find } from '../common/dom.js';
import { firstRowToShow, layOut } from './layout.js';
import { Painter, ROW_HEIGHT } from './painter.js';

/** @import { Box } from './layout.js' */
/** @import { TreeNode } from './tree.js' */
/** @import { View } from './view.js' */

export class Graph {
  /** @param {(graph: Graph) => void} onDrawn */
  constructor(onDrawn) {
    this.onDrawn = onDrawn;
    this.scroller = byId('graph');
    this.extent = byId('extent');
    this.canvas = find('canvas', HTMLCanvasElement, this.scroller);
    /** @type {View | null} */
    this.view = null;
    /** @type {Box[][]} */
    this.rows = [];
    /** @type {Box[][]} */
    this.rowsInSight = [];
    /** @type {TreeNode | null} Under the pointer, or chosen by keyboard. */
    this.current = null;
    this.drawnAt = 0;

    // A zoom scrolls too, and has drawn by the time that the event comes.
    this.scroller.addEventListener('scroll', () => {
      if (this.scroller.scrollTop !== this.drawnAt) this.draw();
    });
    new ResizeObserver(() => this.refresh()).observe(this.scroller);
  }

  /** @param {View} view */
  show(view) {
    const moved = view.zoomed !== this.view?.zoomed || view.state.flame !== this.view.state.flame;
    if (view.tree !== this.view?.tree) this.current = null;
    this.view = view;
    this.arrange();
    if (moved) this.scrollToRow(this.openingRow(view));
    this.draw();
  }

  /** @param {View} view */
  openingRow({ zoomed, state }) {
    // These views start at what the user has asked to see.
    if (zoomed.parent || state.inverted || state.focus || state.group) {
      return Math.max(0, zoomed.depth - 3);
    }
    return firstRowToShow(this.rows, Math.floor(this.scroller.clientHeight / ROW_HEIGHT));
  }

  refresh() {
    // A flame stands on the bottom edge, and so keeps its distance from that.
    const fromBottom =
      this.extent.offsetHeight - this.scroller.scrollTop - this.canvas.offsetHeight;
    this.arrange();
    if (this.view?.state.flame) {
      this.scroller.scrollTop = this.extent.offsetHeight - this.scroller.clientHeight - fromBottom;
    }
    this.draw();
  }

  arrange() {
    if (!this.view) return;
    this.rows = layOut(this.view.tree, this.view.zoomed, this.scroller.clientWidth);
    const height = this.scroller.clientHeight;
    this.extent.style.height = `${Math.max(height, (this.rows.length + 1) * ROW_HEIGHT)}px`;
    this.canvas.style.height = `${height}px`;
  }

  /**
   * Puts the row at the edge from which the graph grows.
   * @param {number} depth
   */
  scrollToRow(depth) {
    const hidden = this.extent.offsetHeight - this.scroller.clientHeight;
    const distance = depth * ROW_HEIGHT;
    this.scroller.scrollTop = this.view?.state.flame ? hidden - distance : distance;
  }

  /**
   * The top of a row on the canvas, as a function of its depth.
   * @returns {(depth: number) => number}
   */
  rowTops() {
    const { scrollTop } = this.scroller;
    const bottom = this.extent.offsetHeight - scrollTop;
    return this.view?.state.flame
      ? (depth) => bottom - (depth + 1) * ROW_HEIGHT
      : (depth) => depth * ROW_HEIGHT - scrollTop;
  }

  /** @param {MouseEvent} event */
  nodeAt({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top];
    const topOf = this.rowTops();
    const row = this.rows.find((_, depth) => y >= topOf(depth) && y < topOf(depth) + ROW_HEIGHT);
    return row?.find((box) => x >= box.x && x < box.x + box.width)?.node ?? null;
  }

  /**
   * Scrolls until the node is on screen, and returns where in the window it is.
   * @param {TreeNode} node
   */
  reveal(node) {
    const y = this.rowTops()(node.depth);
    const below = y + ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop += y < 0 ? y : Math.max(0, below);

    const { left, top } = this.canvas.getBoundingClientRect();
    const x = this.rows[node.depth]?.find((box) => box.node === node)?.x ?? 0;
    return { clientX: left + x, clientY: top + this.rowTops()(node.depth) + ROW_HEIGHT / 2 };
  }

  /** @param {TreeNode | null} node */
  setCurrent(node) {
    if (node === this.current) return;
    this.current = node;
    this.draw();
  }

  draw() {
    if (!this.view) return;
    const { clientWidth, clientHeight } = this.scroller;
    const topOf = this.rowTops();
    this.drawnAt = this.scroller.scrollTop;
    const painter = new Painter(startDrawing(this.canvas, clientWidth, clientHeight), this.view);
    this.rows.forEach((row, depth) => {
      const y = topOf(depth);
      if (y < -2 * ROW_HEIGHT || y > clientHeight + ROW_HEIGHT) return;
      for (const box of row) painter.paint(box, y, topOf(depth + 1), this.current);
    });
    this.rowsInSight = this.rows.filter((_, depth) => {
      const middle = topOf(depth) + ROW_HEIGHT / 2;
      return middle > 0 && middle < clientHeight;
    });
    this.onDrawn(this);
  }
}
