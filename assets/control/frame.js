// The viewer, in a frame of this page. Its source is fetched ahead of time, so a capture opens even
// when the program has ended, and opening one ends no running capture.
// What it shows is in this page's address.

import { keptCaptures } from '../common/captures.js';
import { byId, make, messageOf, say } from '../common/dom.js';
import { request, routeUrl } from '../common/server.js';
import { readState, STATE_CHANGE } from '../viewer/state.js';
import { guardLinks } from './leaving.js';

/** @import { Capture } from '../common/captures.js' */
/** @typedef {{shown?: Capture, baseline?: Capture}} Viewed */

/** @type {HTMLIFrameElement | undefined} */
let frame;

/** @type {Promise<string> | undefined} */
let viewerSource;

/** Where the user was before the viewer opened. */
let place = { scrollY: 0, focused: document.activeElement };

/** @type {(viewed: Viewed) => void} */
let onViewed;

export function isViewerOpen() {
  return location.hash !== '';
}

/** Asks the server only until it has succeeded. */
export function fetchViewer() {
  if (!viewerSource) {
    viewerSource = request(routeUrl('static/viewer.html')).then((response) => response.text());
    viewerSource.catch(() => (viewerSource = undefined));
  }
  return viewerSource;
}

async function describeViewed() {
  const { hash } = location;
  const state = readState();
  const kept = isViewerOpen() ? await keptCaptures() : [];
  if (hash !== location.hash) return;
  const shown = kept.find(({ id }) => id === state.capture);
  byId('viewer-title').textContent = shown?.title ?? '';
  document.body.classList.toggle('viewing-history', Boolean(shown?.range));
  onViewed({ shown, baseline: kept.find(({ id }) => id === state.baseline) });
}

/** @param {Window} viewer */
function adopt(viewer) {
  viewer.document.getElementById('home')?.setAttribute('hidden', '');
  viewer.addEventListener(STATE_CHANGE, describeViewed);
  guardLinks(viewer.document);
  // The charts keep the focus, for a second range.
  if (!byId('history').matches(':focus-within')) viewer.focus();
}

async function addFrame() {
  place = { scrollY, focused: document.activeElement };
  const added = make('iframe', { id: 'viewer-frame', title: 'The profile' });
  frame = added;
  document.body.classList.add('viewing');
  scrollTo(0, 0);
  say(byId('viewer-error'), '');
  try {
    added.srcdoc = await fetchViewer();
    added.onload = () => added.contentWindow && adopt(added.contentWindow);
    if (frame === added) byId('viewer').append(added);
  } catch (error) {
    say(byId('viewer-error'), `The viewer could not be loaded. ${messageOf(error)}`);
  }
}

function removeFrame() {
  frame?.remove();
  frame = undefined;
  document.body.classList.remove('viewing');
  if (place.focused instanceof HTMLElement) place.focused.focus();
  scrollTo(0, place.scrollY);
}

async function followAddress() {
  await describeViewed();
  if (isViewerOpen() && frame) frame.contentWindow?.dispatchEvent(new Event('popstate'));
  else if (isViewerOpen()) await addFrame();
  else if (frame) removeFrame();
}

/**
 * @param {Capture} shown
 * @param {Capture} [baseline] it is scaled to the same duration
 */
export function viewerFragment(shown, baseline) {
  const comparison = baseline ? `&baseline=${baseline.id}&scale=duration` : '';
  // Below the charts, a strip for each thread would push the graph out of sight.
  const timeline = shown.range ? '&detail=none' : '';
  return `#capture=${shown.id}${comparison}${timeline}`;
}

/** @param {string} fragment empty to close the viewer */
export function showInViewer(fragment) {
  history.pushState(null, '', location.search + fragment || location.pathname);
  return followAddress();
}

/** @param {(viewed: Viewed) => void} listener is told what the viewer shows */
export function hostViewer(listener) {
  onViewed = listener;
  byId('close-viewer').onclick = () => showInViewer('');
  byId('open-saved').setAttribute('href', '#capture=');
  addEventListener('popstate', followAddress);
  fetchViewer();
  followAddress();
}
