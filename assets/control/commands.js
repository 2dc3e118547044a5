// The curl and pprof lines, and any link, that do what a form does.

import { byId, find, make } from '../common/dom.js';
import { routeUrl } from '../common/server.js';
import { fileNameOf, urlOf } from './capture.js';

/** The page is never told the token, so the lines take it from the shell. */
const TOKEN = 'hasToken' in document.body.dataset ? '$PROFHTTP_TOKEN' : '';

/** @param {URL} url */
function quoted(url) {
  return `'${url.href.replaceAll("'", '%27')}'`;
}

/** @param {HTMLFormElement} form */
function curlLine(form) {
  const login = TOKEN && `-u "any:${TOKEN}" `;
  return `curl --fail ${login}-o ${fileNameOf(form)} ${quoted(urlOf(form))}`;
}

/** @param {HTMLFormElement} form */
function pprofLine(form) {
  const url = quoted(urlOf(form, 'pprof'));
  return `go tool pprof ${TOKEN ? url.replace('//', () => `//any:'"${TOKEN}"'@`) : url}`;
}

/** @param {HTMLFormElement} form */
function showThreadsLink(form) {
  const pid = urlOf(form).searchParams.get('pid');
  const url = routeUrl('debug/pprof/goroutine', { debug: '1', ...(pid && { pid }) });
  find('.as-text', HTMLAnchorElement, form).href = url.href;
  byId('threads-scope').textContent =
    pid === 'all' ? 'Of all processes.' : 'Of this process; the options offer all.';
}

/** @param {HTMLFormElement} form */
export function showCommands(form) {
  const curl = make('code', { className: 'command curl' });
  const pprof = make('code', { className: 'command pprof' });
  find('details', HTMLElement, form).append(curl, pprof);

  const update = () => {
    curl.textContent = curlLine(form);
    pprof.textContent = pprofLine(form);
    if (form.closest('#threads')) showThreadsLink(form);
  };
  form.addEventListener('input', update);
  form.addEventListener('change', update);
  addEventListener('pageshow', update);
}
