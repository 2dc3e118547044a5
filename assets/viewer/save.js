// Saving the profile: as pprof or a page by the browser alone, in other formats by the server.

import { download, find } from '../common/dom.js';
import { fileName } from '../common/server.js';
import { withDefaultType } from './pprof.js';
import { convert } from './sources.js';
import { fragmentOf } from './state.js';

/** @import { View } from './view.js' */

/** Taken before any script has changed the page. */
const pristinePage = /** @type {HTMLElement} */ (document.documentElement.cloneNode(true));

/** @param {Blob | undefined} content */
async function encodeBase64(content) {
  const bytes = new Uint8Array((await content?.arrayBuffer()) ?? []);
  let binary = '';
  for (let i = 0; i < bytes.length; i += 8192) {
    binary += String.fromCharCode(...bytes.subarray(i, i + 8192));
  }
  return btoa(binary);
}

/**
 * @param {Blob} content
 * @param {View} view
 */
async function pageWith(content, { baseline, state }) {
  const part = (/** @type {string} */ selector) => find(selector, HTMLElement, pristinePage);
  part('#embedded-profile').textContent = await encodeBase64(content);
  part('#embedded-baseline').textContent = await encodeBase64(baseline?.capture.content);
  // A fragment has every < escaped, so it cannot end the element.
  part('#embedded-view').textContent = fragmentOf({ ...state, capture: '', baseline: '' });
  part('title').textContent = document.title;
  part('noscript').textContent = 'This page needs JavaScript to draw its profile.';
  return new Blob(['<!doctype html>\n', pristinePage.outerHTML], { type: 'text/html' });
}

/**
 * @param {View} view
 * @param {string} format
 */
export async function saveAs(view, format) {
  const { shown, selected } = view;
  const { capture, profile } = shown;
  const taken = new Date(profile.time || capture.time).toISOString().slice(0, 19);
  const stem = [profile.executable || 'profile', selected.type.name, taken.replace(/[-:]/g, '')];
  let content = await withDefaultType(capture.content, selected.type);
  if (format === 'html') content = await pageWith(content, view);
  else if (format !== 'pprof') content = await convert(content, format);
  download(content, fileName(stem.join('-'), format));
}
