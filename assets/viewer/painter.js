// Painting the boxes of the graph. There can be tens of thousands on screen, so what the browser is
// slow to work out, colours and the widths of texts, is remembered.

import { darkTheme, themeValue } from '../common/canvas.js';
import { changeColor, fadedColor, matchColor, neutralColor } from './colors.js';
import { whenChanged } from './view.js';
import { fitName, shortName } from './words.js';

/** @import { Box } from './layout.js' */
/** @import { TreeNode } from './tree.js' */
/** @import { View } from './view.js' */

export const ROW_HEIGHT = 20;
const TEXT_MARGIN = 4;
const NARROWEST_TEXT = 30;

/** @type {number[]} By character code. */
const characterWidths = [];

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} context
   * @param {View} view
   */
  constructor(context, view) {
    this.context = context;
    this.view = view;
    this.entries = view.selected.model.entries;
    this.pixel = 1 / devicePixelRatio;
    this.ink = themeValue('--ink');
    this.faded = fadedColor();
    this.neutral = neutralColor();
    this.matched = matchColor();
    /** @type {{colors: string[], shortNames: string[]}} By entry. */
    this.known = whenChanged('paint', [view.palette, darkTheme.matches], () => ({
      colors: new Array(this.entries.length),
      shortNames: new Array(this.entries.length),
    }));
  }

  /** @param {TreeNode} node */
  colorOf(node) {
    const { selected, palette, matches } = this.view;
    if (matches) return matches.entries[node.entry] ? this.matched : this.neutral;
    if (selected.mode !== 'plain') return changeColor(node);
    if (!node.parent) return this.neutral;
    return (this.known.colors[node.entry] ??= palette.ofEntry(this.entries[node.entry]));
  }

  /** @param {string} text */
  widthOf(text) {
    let width = 0;
    for (let i = 0; i < text.length; i++) {
      width += characterWidths[text.charCodeAt(i)] ??= this.context.measureText(text[i]).width;
    }
    return width;
  }

  /**
   * @param {number} entry
   * @param {number} room
   */
  fittingName(entry, room) {
    const name = this.entries[entry]?.name ?? 'all';
    if (name.length < room && this.widthOf(name) <= room) return name;
    const short = (this.known.shortNames[entry] ??= shortName(name));
    return fitName(short, Math.floor((short.length * room) / this.widthOf(short)));
  }

  /**
   * On whole pixels of the display, which is both sharper and quicker.
   * @param {string} color
   * @param {number} x
   * @param {number} y
   * @param {number} width
   */
  fill(color, x, y, width) {
    const { context, pixel } = this;
    const left = Math.round(x / pixel) * pixel;
    const right = Math.round((x + width) / pixel) * pixel - (width > 4 ? pixel : 0);
    if (right <= left) return;
    context.fillStyle = color;
    context.fillRect(left, y, right - left, ROW_HEIGHT - 1);
  }

  /**
   * @param {Box} box
   * @param {number} y
   * @param {number} childY
   * @param {TreeNode | null} current outlined, and more faintly the other boxes of its function
   */
  paint({ node, x, width, restX, restWidth }, y, childY, current) {
    const { context } = this;
    const isAncestor = node.depth < this.view.zoomed.depth;
    if (isAncestor) context.globalAlpha = 0.55;
    this.fill(this.colorOf(node), x, y, width);
    if (isAncestor) context.globalAlpha = 1;
    this.fill(this.faded, restX, childY, restWidth);

    if (width >= NARROWEST_TEXT) {
      const room = width - 2 * TEXT_MARGIN;
      const name = this.fittingName(node.entry, room);
      context.fillStyle = this.ink;
      context.fillText(name, Math.round(x) + TEXT_MARGIN, y + ROW_HEIGHT / 2, room + 2);
    }
    if (node.entry === current?.entry) {
      context.strokeStyle = this.ink;
      context.lineWidth = node === current ? 1.5 : 0.5;
      context.strokeRect(x + 0.5, y + 0.5, width - 2, ROW_HEIGHT - 2);
    }
  }
}
