// Zoom and search in the SVG flame graph, which is complete without them.

import { find } from '../common/dom.js';
import { compileSearch } from '../common/search.js';

const NARROWEST_TEXT = 24;
const SLACK = 1e-5;

const part = (/** @type {string} */ id) => find(`#${id}`, SVGElement);

// x and width are percentages of the whole.
const frames = [...part('frames').children].map((element) => {
  const title = element.querySelector('title')?.textContent ?? '';
  const number = (/** @type {string} */ name) => parseFloat(element.getAttribute(name) ?? '');
  const name = title.slice(0, title.lastIndexOf(' ('));
  return { element, title, name, x: number('x'), y: number('y'), width: number('width') };
});

/** @typedef {(typeof frames)[number]} DrawnFrame */

/** @param {DrawnFrame} target */
function zoom(target) {
  const pixels = innerWidth / target.width;
  for (const { element, name, x, y, width } of frames) {
    const isAncestor = Math.abs(y - frames[0].y) < Math.abs(target.y - frames[0].y);
    const middle = isAncestor ? target.x + target.width / 2 : x + width / 2;
    const [start, span] = isAncestor ? [x, width] : [target.x, target.width];
    const isShown = middle > start - SLACK && middle < start + span + SLACK;
    element.classList.toggle('hidden', !isShown);
    element.classList.toggle('ancestor', isAncestor);
    if (!isShown) continue;

    element.setAttribute('x', `${isAncestor ? 0 : (100 * (x - target.x)) / target.width}%`);
    element.setAttribute('width', `${isAncestor ? 100 : (100 * width) / target.width}%`);
    find('text', SVGElement, element).textContent = width * pixels < NARROWEST_TEXT ? '' : name;
  }
  part('reset').classList.toggle('hidden', target === frames[0]);
}

/** @param {string} text */
function search(text) {
  const { pattern } = compileSearch(
    text,
    frames.map(({ name }) => name),
  );
  const matches = new Set(text ? frames.slice(1).filter(({ name }) => pattern.test(name)) : []);
  for (const frame of frames) frame.element.classList.toggle('match', matches.has(frame));

  // Matches that are nested count once.
  let share = 0;
  let end = 0;
  for (const { x, width } of [...matches].sort((a, b) => a.x - b.x)) {
    share += Math.max(0, x + width - Math.max(x, end));
    end = Math.max(end, x + width);
  }
  const atLeast = part('frames').hasAttribute('data-incomplete') ? 'at least ' : '';
  part('matched').textContent = text && `Matched ${atLeast}${share.toFixed(1)}%`;
  part('search').textContent = text ? 'Reset search' : 'Search';
}

function toggleSearch() {
  search(part('matched').textContent ? '' : (prompt('Search by regular expression') ?? ''));
}

for (const frame of frames) {
  frame.element.addEventListener('click', () => zoom(frame));
  frame.element.addEventListener('mouseenter', () => (part('details').textContent = frame.title));
}
part('frames').onmouseleave = () => (part('details').textContent = '');
part('reset').onclick = () => zoom(frames[0]);
part('search').onclick = toggleSearch;
addEventListener('keydown', (event) => {
  if (event.key === 'Escape' && frames.length) zoom(frames[0]);
  if (event.key !== '/') return;
  event.preventDefault();
  toggleSearch();
});
