// The notice at the top of the page while threads are deadlocked.

import { byId, make } from '../common/dom.js';
import { chosenPid, request, routeUrl } from '../common/server.js';

import { poll } from './poll.js';

/** The server looks at every thread for this. */
const PERIOD_MS = 10_000;

/** @type {Record<string, string>} */
const scope = chosenPid ? { pid: chosenPid } : {};

let shown = '[]';

/** @param {string} sentence */
function notice(sentence) {
  const href = routeUrl('debug/pprof/goroutine', { debug: '1', ...scope }).href;
  return make(
    'p',
    { className: 'notice error' },
    make('b', {}, 'Deadlock: '),
    `${sentence}. `,
    make('a', { href }, 'See their stacks'),
  );
}

export function watchDeadlocks() {
  poll(PERIOD_MS, async () => {
    const text = await (await request(routeUrl('deadlocks', scope))).text();
    // A screen reader would announce each change again.
    if (text === shown) return;
    shown = text;
    /** @type {string[]} */
    const sentences = JSON.parse(text);
    byId('deadlocks').replaceChildren(...sentences.map(notice));
    byId('deadlocks').hidden = !sentences.length;
  });
}
