// The table of functions, sortable by any column.

import { barCell, byId, find, make, swatch } from '../common/dom.js';
import { formatChange, formatShare, formatValue } from '../common/units.js';
import { focusOn } from './state.js';

/** @import { FunctionTotal } from './totals.js' */
/** @import { View } from './view.js' */

const ROWS_AT_ONCE = 100;

/** Rows are slow to lay out, so those that cannot be on screen yet wait for the next frame. */
const FIRST_ROWS = 20;

/**
 * @param {View} view
 * @param {number} value
 */
function weightCell({ selected: { mode, type, after, before } }, value) {
  if (mode === 'plain') {
    const share = make('small', {}, formatShare(value, after));
    return barCell(value / after, formatValue(value, type.unit), share);
  }
  const cell = barCell(Math.abs(value) / Math.max(after, before), formatChange(value, type.unit));
  if (value) cell.classList.add(value > 0 ? 'more' : 'less');
  return cell;
}

/**
 * @param {View} view
 * @param {FunctionTotal} totals
 */
function functionRow(view, { entry, self, total }) {
  const subject = view.selected.model.entries[entry];
  const { name, module, owner } = subject;
  const callers = make('button', { className: 'link', title: `Who calls ${name}` }, name);
  const callees = make('button', { className: 'link', title: `What ${name} calls` }, 'Callees');
  callers.onclick = () => focusOn(subject, 'callers');
  callees.onclick = () => focusOn(subject, 'callees');
  const color = module && view.selected.mode === 'plain' ? view.palette.ofOwner(owner) : '';
  return make(
    'tr',
    {},
    weightCell(view, self),
    weightCell(view, total),
    make('td', { className: 'name' }, callers),
    make('td', { className: 'module' }, color && swatch(color), module),
    make('td', { className: 'callees' }, callees),
  );
}

export class FunctionTable {
  constructor() {
    /** @type {View | null} */
    this.view = null;
    this.column = 'self';
    this.reversed = false;
    this.limit = ROWS_AT_ONCE;
    this.isScrolled = false;
    // Asking later, amid other changes, would force a layout.
    byId('functions').onscroll = () => (this.isScrolled = byId('functions').scrollTop > 0);
    this.headings = byId('functions').querySelectorAll('th[data-column]');

    for (const heading of this.headings) {
      heading.addEventListener('click', () => {
        const column = heading.getAttribute('data-column') ?? '';
        this.reversed = column === this.column && !this.reversed;
        this.column = column;
        this.draw();
      });
    }
    byId('more-rows').onclick = () => {
      this.limit *= 4;
      this.draw();
    };
  }

  /** @param {View} view */
  show(view) {
    this.view = view;
    this.limit = ROWS_AT_ONCE;
    this.draw();
  }

  /**
   * Numbers start with the greatest, and names with the first.
   * @param {View} view
   * @returns {(a: FunctionTotal, b: FunctionTotal) => number}
   */
  ordering({ selected: { model } }) {
    const { column } = this;
    if (column === 'name' || column === 'module') {
      const { compare } = new Intl.Collator();
      return (a, b) => compare(model.entries[a.entry][column], model.entries[b.entry][column]);
    }
    const key = column === 'self' ? 'self' : 'total';
    return (a, b) => Math.abs(b[key]) - Math.abs(a[key]) || Math.abs(b.total) - Math.abs(a.total);
  }

  /**
   * @param {View} view
   * @param {FunctionTotal[]} rows
   */
  fill(view, rows) {
    const body = make('tbody');
    const add = (/** @type {FunctionTotal[]} */ some) => {
      for (const totals of some) body.append(functionRow(view, totals));
      body.ariaBusy = `${body.rows.length < rows.length}`;
    };
    const count = this.isScrolled ? rows.length : FIRST_ROWS;
    add(rows.slice(0, count));
    find('#functions tbody', HTMLElement).replaceWith(body);
    requestAnimationFrame(() => setTimeout(() => body.isConnected && add(rows.slice(count)), 20));
  }

  draw() {
    const { view } = this;
    if (!view) return;
    const rows = view.totals.filter(({ entry }) => view.matches?.entries[entry] ?? true);
    rows.sort(this.ordering(view));
    if (this.reversed) rows.reverse();

    this.fill(view, rows.slice(0, this.limit));
    byId('more-rows').hidden = rows.length <= this.limit;
    byId('more-rows').textContent = `Show more of the ${formatValue(rows.length, '')} functions`;

    const ascending = (this.column === 'name' || this.column === 'module') !== this.reversed;
    for (const heading of this.headings) {
      const isSorted = heading.getAttribute('data-column') === this.column;
      heading.ariaSort = !isSorted ? null : ascending ? 'ascending' : 'descending';
    }
  }
}
