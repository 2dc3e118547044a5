// The curl and pprof lines that do what a form does.

import { find, make } from '../common/dom.js';
import { fileNameOf, urlOf } from './capture.js';

/** @param {URL} url */
function quoted(url) {
  return `'${url.href.replaceAll("'", '%27')}'`;
}

/** @param {HTMLFormElement} form */
export function showCommands(form) {
  const curl = make('code', { className: 'command curl' });
  const pprof = make('code', { className: 'command pprof' });
  find('details', HTMLElement, form).append(curl, pprof);

  const update = () => {
    curl.textContent = `curl -o ${fileNameOf(form)} ${quoted(urlOf(form))}`;
    pprof.textContent = `go tool pprof ${quoted(urlOf(form, 'pprof'))}`;
  };
  form.addEventListener('input', update);
  form.addEventListener('change', update);
  addEventListener('pageshow', update);
}
