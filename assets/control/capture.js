// The capture forms, with progress and cancel. Without this script they are plain forms.

import { keepCapture, newCapture } from '../common/captures.js';
import { byId, download, find, make, messageOf, say } from '../common/dom.js';
import { fileName, request, routeUrl } from '../common/server.js';
import { readPprof } from '../viewer/pprof.js';
import { showEarlierCaptures } from './earlier.js';
import { processName } from './fate.js';
import { isViewerOpen, showInViewer, viewerFragment } from './frame.js';
import { setReasonToStay } from './leaving.js';

/** @import { Capture } from '../common/captures.js' */

/** A capture counts as cut short if it lacks more of its time than this. */
const SLACK_SECONDS = 0.3;

/** @param {HTMLFormElement} form */
function parametersOf(form) {
  const parameters = new URLSearchParams();
  for (const [name, value] of new FormData(form)) parameters.set(name, `${value}`);
  if (!parameters.get('pid')) parameters.delete('pid');
  return parameters;
}

/**
 * @param {HTMLFormElement} form
 * @param {string} [format] in place of the form's
 */
export function urlOf(form, format) {
  const parameters = parametersOf(form);
  if (format) parameters.set('format', format);
  if (parameters.get('format') === 'pprof') parameters.delete('format');
  return routeUrl(form.getAttribute('action') ?? '', parameters);
}

/** @param {HTMLFormElement} form */
function formatOf(form) {
  return find('[name=format]', HTMLSelectElement, form).value;
}

/** @param {HTMLFormElement} form */
function stemOf(form) {
  return form.closest('section')?.id ?? 'profile';
}

/**
 * @param {HTMLFormElement} form
 * @param {string} [format]
 */
export function fileNameOf(form, format = formatOf(form)) {
  return fileName(stemOf(form), format);
}

/**
 * Puts a progress bar in place of the form's button.
 * @param {HTMLFormElement} form
 * @param {() => void} cancel
 * @returns {() => void} undoes it
 */
function showProgress(form, cancel) {
  const seconds = Number(parametersOf(form).get('seconds'));
  const bar = make('progress', { max: seconds || 1, ariaLabel: 'Progress of the capture' });
  const words = make('span');
  const button = make('button', { type: 'button', onclick: cancel }, 'Cancel');
  const progress = make('div', { className: 'row progress' }, bar, words, button);
  const start = performance.now();
  const update = () => {
    const elapsed = (performance.now() - start) / 1000;
    if (elapsed < seconds) bar.value = elapsed;
    else bar.removeAttribute('value');
    words.textContent = elapsed < seconds ? `${Math.ceil(seconds - elapsed)} s left` : 'Finishing…';
  };
  const timer = setInterval(update, 100);
  update();

  const row = find('.row', HTMLElement, form);
  row.hidden = true;
  row.after(progress);
  button.focus();
  return () => {
    clearInterval(timer);
    progress.remove();
    row.hidden = false;
    row.querySelector('button')?.focus();
  };
}

/** @param {string} pid this process's, or 'all' */
export function subjectOf(pid) {
  return pid === 'all' ? 'all processes' : processName;
}

/**
 * @param {Capture} capture
 * @param {string} stem of the file's name
 */
export async function keepOrDownload(capture, stem) {
  if (await keepCapture(capture)) return;
  download(capture.content, fileName(stem, 'pprof'));
  throw new Error(
    'This browser would not keep the profile, so it was downloaded. ' +
      'Choose “Open a saved profile” to see it.',
  );
}

/**
 * @param {Blob} content
 * @param {number} asked seconds, or 0 for a profile of one moment
 */
async function describeLength(content, asked) {
  if (!asked) return '';
  const seconds = (await readPprof(content)).duration / 1e9;
  const isCut = seconds < asked - SLACK_SECONDS;
  return isCut ? `, cut short at ${seconds.toFixed(1)} of ${asked} s` : `, ${asked} s`;
}

/**
 * @param {HTMLFormElement} form
 * @param {boolean} overTree whatever the form says
 * @param {AbortSignal} signal
 */
async function takeCapture(form, overTree, signal) {
  const format = formatOf(form);
  const url = urlOf(form, format === 'html' ? 'pprof' : format);
  if (format === 'html') url.searchParams.set('times', '1');
  if (overTree) url.searchParams.set('pid', 'all');
  const content = await (await request(url, { signal })).blob();
  if (format !== 'html') return download(content, fileNameOf(form, format));

  const pid = url.searchParams.get('pid') ?? document.body.dataset.pid ?? '';
  const length = await describeLength(content, Number(url.searchParams.get('seconds')));
  const taken = {
    ...newCapture(`${form.dataset.title}${length} · ${subjectOf(pid)}`, content),
    pid,
  };
  await keepOrDownload(taken, stemOf(form));
  if (!isViewerOpen()) return showInViewer(viewerFragment(taken));

  const link = make('a', { href: viewerFragment(taken) }, `Ready: ${taken.title}`);
  const notice = make('p', { className: 'notice ready' }, link);
  link.onclick = () => notice.remove();
  byId('connection').after(notice);
  await showEarlierCaptures();
}

/** @param {HTMLFormElement} form */
function failureOf(form) {
  return find('.failure', HTMLElement, form);
}

/**
 * @param {HTMLFormElement} form
 * @param {boolean} [overTree] of all processes, this once
 */
export async function startCapture(form, overTree = false) {
  if (form.querySelector('.progress') || !form.reportValidity()) return;
  say(failureOf(form), '');
  const controller = new AbortController();
  const hideProgress = showProgress(form, () => controller.abort());
  setReasonToStay(form, true);
  try {
    await takeCapture(form, overTree, controller.signal);
  } catch (error) {
    if (!controller.signal.aborted) say(failureOf(form), `No profile: ${messageOf(error)}`);
  }
  setReasonToStay(form, false);
  hideProgress();
}

/** @type {Set<HTMLSelectElement>} The forms' choices of process that the user has left alone. */
const defaultScopes = new Set();

/** @param {boolean} overTree */
export function setDefaultScope(overTree) {
  for (const scope of defaultScopes) {
    scope.value = overTree ? 'all' : scope.options[0].value;
    scope.form?.dispatchEvent(new Event('change'));
  }
}

/** @param {HTMLFormElement} form */
export function enhanceCaptureForm(form) {
  const scope = find('select[name=pid]', HTMLSelectElement, form);
  defaultScopes.add(scope);
  scope.onchange = () => defaultScopes.delete(scope);
  const failure = make('p', { className: 'notice error failure', role: 'alert', hidden: true });
  find('.row', HTMLElement, form).after(failure);
  form.addEventListener('input', () => say(failure, ''));
  for (const input of form.querySelectorAll('input')) {
    // The browser says nothing of a field that is out of sight.
    input.oninvalid = () => {
      input.closest('details')?.setAttribute('open', '');
      say(failure, `${input.ariaLabel}: ${input.validationMessage}`);
    };
  }
  form.onsubmit = (event) => {
    event.preventDefault();
    startCapture(form);
  };
}
