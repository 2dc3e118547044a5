// The capture forms, with progress and cancel. Without this script they are plain forms.

import { keepCapture, newCapture } from '../common/captures.js';
import { download, find, make, messageOf, say } from '../common/dom.js';
import { fileName, request, routeUrl } from '../common/server.js';
import { showEarlierCaptures, viewerUrl } from './earlier.js';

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

/**
 * @param {HTMLFormElement} form
 * @param {string} [format]
 */
export function fileNameOf(form, format = formatOf(form)) {
  return fileName(form.closest('section')?.id ?? 'profile', format);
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

/**
 * @param {HTMLFormElement} form
 * @param {AbortSignal} signal
 */
async function capture(form, signal) {
  const parameters = parametersOf(form);
  const format = formatOf(form);
  const response = await request(urlOf(form, format === 'html' ? 'pprof' : format), { signal });
  const content = await response.blob();
  if (format !== 'html') return download(content, fileNameOf(form, format));

  const span = parameters.has('seconds') ? `, ${parameters.get('seconds')} s` : '';
  const name = document.querySelector('h1')?.textContent;
  const subject =
    parameters.get('pid') === 'all' ? 'all processes' : `${name} (${document.body.dataset.pid})`;
  const taken = newCapture(`${form.dataset.title}${span} · ${subject}`, content);
  if (!(await keepCapture(taken))) {
    download(content, fileNameOf(form, 'pprof'));
    throw new Error(
      'This browser would not keep the profile, so it was downloaded. ' +
        'Choose “Open a saved profile” to see it.',
    );
  }

  // Leaving the page would cancel any other capture.
  if (document.querySelectorAll('.progress').length === 1) return location.assign(viewerUrl(taken));
  const link = make('a', { href: viewerUrl(taken), target: '_blank' }, 'Ready: open it');
  find('.row', HTMLElement, form).after(make('p', { className: 'notice ready' }, link));
  await showEarlierCaptures();
}

/** @param {HTMLFormElement} form */
export function enhanceCaptureForm(form) {
  const failure = make('p', { className: 'notice error', role: 'alert', hidden: true });
  find('.row', HTMLElement, form).after(failure);

  form.onsubmit = async (event) => {
    event.preventDefault();
    if (form.querySelector('.progress')) return;
    say(failure, '');
    form.querySelector('.ready')?.remove();
    const controller = new AbortController();
    const hideProgress = showProgress(form, () => controller.abort());
    try {
      await capture(form, controller.signal);
    } catch (error) {
      if (!controller.signal.aborted) say(failure, messageOf(error));
    }
    hideProgress();
  };
}
