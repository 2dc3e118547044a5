// What has become of the page's process, in the banner at the top.

import { byId, make } from '../common/dom.js';
import { chosenPid, RequestError, routeUrl } from '../common/server.js';
import { setReasonToStay } from './leaving.js';

/** @import { Status } from './status.js' */

const KEPT = 'The charts show its last minutes, and earlier captures still open.';
const NO_ANSWER = [0, 502];
const NOT_IN_TREE = 404;
const TIMED_OUT = 504;

/** Such as "nginx (4242)". */
export const processName = `${document.querySelector('h1')?.textContent} (${document.body.dataset.pid})`;

let lastHeard = new Date();
let isReplaced = false;

/** Whether the page's process is known to be gone, while something else answers in its place. */
export function wasReplaced() {
  return isReplaced;
}

/** Whether it answered the last time that it was asked. */
export function isAnswering() {
  return byId('connection').hidden;
}

/** @param {...(Node | string)} content */
function announce(...content) {
  const banner = byId('connection');
  const fresh = make('div', {}, ...content);
  if (fresh.textContent !== banner.textContent) banner.replaceChildren(...fresh.childNodes);
  banner.hidden = !content.length;
  document.body.classList.toggle('silent', content.length > 0);
}

function since() {
  return `It last answered at ${lastHeard.toLocaleTimeString()}.`;
}

export function reportSilence() {
  announce(`${processName} is stopped or hung, as by Ctrl-Z or a debugger. ${since()}`);
}

/** @param {unknown} error of a request for the status */
export function reportFailure(error) {
  if (!(error instanceof RequestError)) return announce(`The status cannot be read: ${error}`);
  const isAway = NO_ANSWER.includes(error.status);
  setReasonToStay('the server is away', isAway);
  if (isAway) {
    announce(
      `${processName} has ended, or cannot be reached. ${since()} ${KEPT} ` +
        'Keep this tab open: it cannot be reloaded until the program is back.',
    );
  } else if (error.status === NOT_IN_TREE && chosenPid) {
    const link = make('a', { href: routeUrl('', { pid: 'all' }).href }, 'Show the other processes');
    announce(`${processName} has ended. ${since()} ${KEPT} `, link);
  } else if (error.status === TIMED_OUT) {
    reportSilence();
  } else {
    announce(error.message);
  }
}

/**
 * @param {Status} status
 * @param {Status} [previous]
 * @returns {string} empty if the status is still of the page's process
 */
function describeChange(status, previous) {
  const successor = `${status.name} (${status.pid})`;
  const isSamePid = `${status.pid}` === document.body.dataset.pid;
  const isSameProgram = !previous || status.executable === previous.executable;
  if (!isSamePid && isSameProgram) return `has ended or was restarted: ${successor} answers now.`;
  if (!isSamePid) return `has ended, and ${successor} answers in its place.`;
  if (!isSameProgram) return `has executed another program, ${status.executable}.`;
  // In a container, a program has the same pid at each start.
  const beganAnew =
    previous &&
    (status.uptime_seconds < previous.uptime_seconds || status.cpu_seconds < previous.cpu_seconds);
  return beganAnew ? 'was restarted, or has executed itself again.' : '';
}

/**
 * @param {Status} status
 * @param {Status} [previous]
 */
export function reportAnswer(status, previous) {
  setReasonToStay('the server is away', false);
  const change = describeChange(status, previous) || (isReplaced ? 'was restarted.' : '');
  if (!change) {
    lastHeard = new Date();
    return announce();
  }
  isReplaced = true;
  const link = make('a', { href: location.search || './' }, `Show ${status.name} as it is now`);
  announce(`${processName} ${change} ${KEPT} `, link);
  // They would act on the successor, under the name of this process.
  for (const controls of document.querySelectorAll(
    '.cards, #profile-tree, #busier, #history-tools',
  )) {
    controls.setAttribute('inert', '');
  }
}
