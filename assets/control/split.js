// The chart of where the resident memory is.

import { byId, make, say, swatch } from '../common/dom.js';
import { request, routeUrl } from '../common/server.js';
import { formatShare } from '../common/units.js';
import { poll } from './poll.js';
import { formatBytes } from './words.js';

/**
 * @typedef {object} Split
 * @property {number} resident_bytes
 * @property {Record<string, number>} parts
 * @property {number | null} cgroup_limit_bytes
 * @property {string[]} notes
 */

/** The server walks the page tables for this, which is slow in a large process. */
const PERIOD_MS = 20_000;

const PARTS = [
  ['live', '#ef8a33', 'Live allocations', 'what a heap profile shows'],
  ['fragmentation', '#f3c04b', 'Fragmentation', 'gaps in pages that are in use'],
  ['dirty', '#d9604c', 'Dirty pages', 'freed, not yet given back'],
  ['metadata', '#b5835a', 'Allocator metadata', 'its own bookkeeping'],
  ['stacks', '#4fb286', 'Thread stacks', 'as far as they were touched'],
  ['files', '#5b9be6', 'Mapped files', 'code, libraries and data'],
  ['anonymous', '#9a7fe0', 'Other anonymous', 'mapped outside malloc'],
  ['profiler', '#49b9c7', 'profhttp', 'the profiler itself'],
  ['unexplained', '#98a1b0', 'Unexplained', 'none of the others'],
];

/** @param {Split} split */
function showSplit({ resident_bytes: resident, parts, cgroup_limit_bytes: limit, notes }) {
  byId('split-total').textContent = formatBytes(resident);
  const ofLimit = limit
    ? `${formatShare(resident, limit)} of the cgroup’s limit of ${formatBytes(limit)}, `
    : '';
  byId('split-facts').textContent = `${ofLimit}as of ${new Date().toLocaleTimeString()}`;
  byId('split-bar').replaceChildren(
    ...PARTS.filter(([key]) => parts[key] > 0).map(([key, color, name]) => {
      const segment = make('i', { title: `${name}: ${formatBytes(parts[key])}` });
      Object.assign(segment.style, { flexGrow: parts[key], background: color });
      return segment;
    }),
  );
  byId('split-parts').replaceChildren(
    ...PARTS.map(([key, color, name, meaning]) =>
      make(
        'div',
        {},
        make('dt', {}, swatch(color), name, ' ', make('small', {}, meaning)),
        make('dd', { className: 'number' }, formatBytes(parts[key])),
      ),
    ),
  );
  say(byId('split-notes'), notes.join(' '));
}

export function watchSplit() {
  poll(
    PERIOD_MS,
    async () => showSplit(await (await request(routeUrl('memory'))).json()),
    (failure) => {
      byId('split').hidden = false;
      say(byId('split-error'), failure);
    },
  );
}
