// Open, Compare, Share, Save, Help and a box's details, and files dropped on the page.

import { byId, find, make, messageOf, say } from '../common/dom.js';
import { isServed } from '../common/server.js';
import { formatMoment } from '../common/units.js';
import { saveAs } from './save.js';
import { keepAsBaseline, knownCaptures, openCapture, openFile } from './sources.js';
import { changeCaptures, focusOn } from './state.js';
import { describeBox } from './tooltip.js';
import { checkComparable } from './view.js';

/** @import { Opened } from './sources.js' */
/** @import { View } from './view.js' */

/**
 * Runs something that the user asked for, and puts its failure into words on the page.
 * @param {() => Promise<unknown>} action
 */
export async function attempt(action) {
  say(byId('error'), '');
  try {
    await action();
  } catch (error) {
    for (const dialog of document.querySelectorAll('dialog')) dialog.close();
    say(byId('error'), messageOf(error));
  }
}

/** @param {string} name */
function openDialog(name) {
  find(`#${name}-dialog`, HTMLDialogElement).showModal();
  // The control page has us in a frame, which may reach below its window.
  document.documentElement.scrollIntoView({ block: 'nearest' });
}

/**
 * @param {string} id
 * @param {(file: File) => Promise<void>} use
 */
function onFilePicked(id, use) {
  const input = find(`#${id}`, HTMLInputElement);
  input.onchange = () => {
    const file = input.files?.[0];
    input.value = '';
    if (file) attempt(() => use(file));
  };
}

/** @param {File} file */
async function showFile(file) {
  const { shown, baseline, view } = await openFile(file);
  const ids = { capture: shown.capture.id, baseline: baseline?.capture.id ?? '' };
  changeCaptures({ type: '', range: null, window: null, ...view, ...ids });
}

/**
 * @param {View | null} view
 * @param {Opened | undefined} baseline
 */
async function compareWith(view, baseline) {
  if (!view || !baseline) return;
  checkComparable(view.shown, baseline);
  await keepAsBaseline(baseline);
  const haveDurations = view.shown.profile.duration && baseline.profile.duration;
  changeCaptures({ baseline: baseline.capture.id, scale: haveDurations ? 'duration' : '' });
}

/** @param {View} view */
async function share(view) {
  byId('shared-name').textContent = await saveAs(view, 'html');
  openDialog('share');
}

/**
 * What the tooltip says of the zoomed box, for a screen that cannot hover, and for copying.
 * @param {View} view
 */
async function showDetails(view) {
  const entry = view.selected.model.entries[view.zoomed.entry];
  byId('box-facts').replaceChildren(...describeBox(view, view.zoomed));
  for (const side of /** @type {const} */ (['callers', 'callees'])) {
    byId(`box-${side}`).onclick = () => focusOn(entry, side);
    byId(`box-${side}`).hidden = entry.kind === 'label';
  }
  openDialog('box');
}

/** @param {View} view */
async function offerBaselines(view) {
  const others = (await knownCaptures()).filter(({ id }) => id !== view.shown.capture.id);
  byId('baselines').replaceChildren(
    ...others.map(({ id, title, time }) => {
      const onclick = () => attempt(async () => compareWith(view, await openCapture(id)));
      return make('button', { onclick }, title, make('small', {}, formatMoment(time)));
    }),
  );
  openDialog('compare');
}

/** @param {() => View | null} currentView */
export function listenToMenus(currentView) {
  const withView = (/** @type {(view: View) => Promise<unknown>} */ action) => () => {
    const view = currentView();
    if (view) attempt(() => action(view));
  };
  byId('open').onclick = byId('choose-file').onclick = () => byId('file').click();
  byId('compare').onclick = withView(offerBaselines);
  byId('compare-file').onclick = () => byId('baseline-file').click();
  byId('save').onclick = withView(async () => openDialog('save'));
  byId('share').onclick = withView(share);
  byId('show-details').onclick = withView(showDetails);
  byId('help').onclick = () => openDialog('help');
  onFilePicked('file', showFile);
  onFilePicked('baseline-file', async (file) =>
    compareWith(currentView(), (await openFile(file)).shown),
  );

  byId('save-offline').hidden = isServed;
  for (const button of byId('formats').querySelectorAll('button')) {
    button.disabled = !isServed && button.classList.contains('by-server');
    button.onclick = withView((view) => saveAs(view, button.value));
  }
  for (const dialog of document.querySelectorAll('dialog')) {
    // A click on the backdrop is one on the dialog itself.
    dialog.addEventListener('click', ({ target }) => {
      if (target === dialog) dialog.close();
    });
  }

  const showDropping = (/** @type {boolean} */ on) =>
    document.body.classList.toggle('dropping', on);
  document.ondragover = (event) => {
    event.preventDefault();
    showDropping(true);
  };
  document.ondragleave = () => showDropping(false);
  document.ondrop = (event) => {
    event.preventDefault();
    showDropping(false);
    const file = event.dataTransfer?.files[0];
    if (file) attempt(() => showFile(file));
  };
}
