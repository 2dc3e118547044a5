// A page that holds a profile: reading its parts, and writing another.

import { byId, find } from '../common/dom.js';

/**
 * The server writes the profile alone. The viewer adds the rest.
 * @typedef {object} PageParts
 * @property {Blob} profile pprof, or empty
 * @property {Blob} baseline
 * @property {string} view a URL's fragment
 * @property {string} pid
 * @property {string} baselineTitle
 */

/** Taken before any script has changed the page. */
const pristinePage = /** @type {HTMLElement} */ (document.documentElement.cloneNode(true));

/** @param {string} text */
function decodeBase64(text) {
  let binary;
  try {
    binary = atob(text);
  } catch {
    throw new Error('The profile in the page is damaged.');
  }
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Blob([bytes]);
}

/** @param {Blob} content */
async function encodeBase64(content) {
  const bytes = new Uint8Array(await content.arrayBuffer());
  let binary = '';
  for (let i = 0; i < bytes.length; i += 8192) {
    binary += String.fromCharCode(...bytes.subarray(i, i + 8192));
  }
  return btoa(binary);
}

/**
 * @param {(id: string) => string} textOf an element of the page
 * @returns {PageParts}
 */
function readParts(textOf) {
  const notes = new URLSearchParams(textOf('embedded-notes'));
  return {
    profile: decodeBase64(textOf('embedded-profile')),
    baseline: decodeBase64(textOf('embedded-baseline')),
    view: notes.get('view') ?? '',
    pid: notes.get('pid') ?? '',
    baselineTitle: notes.get('baselineTitle') || 'the saved baseline',
  };
}

export function partsOfThisPage() {
  return readParts((id) => byId(id).textContent);
}

/**
 * @param {Blob} file
 * @returns {Promise<PageParts | null>} null if it is no web page
 */
export async function partsOfFile(file) {
  if (!/^\s*<!doctype html/i.test(await file.slice(0, 64).text())) return null;
  const html = await file.text();
  const parts = readParts((id) => new RegExp(`id="${id}">([^<]*)<`).exec(html)?.[1] ?? '');
  if (!parts.profile.size) throw new Error('It is a web page with no profile in it.');
  return parts;
}

/** @param {PageParts} parts */
export async function writePage({ profile, baseline, ...notes }) {
  const part = (/** @type {string} */ selector) => find(selector, HTMLElement, pristinePage);
  part('#embedded-profile').textContent = await encodeBase64(profile);
  part('#embedded-baseline').textContent = await encodeBase64(baseline);
  // A query has every < escaped, so it cannot end the element.
  part('#embedded-notes').textContent = `${new URLSearchParams(notes)}`;
  part('title').textContent = document.title;
  part('noscript').textContent = 'This page needs JavaScript to draw its profile.';
  return new Blob(['<!doctype html>\n', pristinePage.outerHTML], { type: 'text/html' });
}
