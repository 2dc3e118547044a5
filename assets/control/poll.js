// Asking again and again, but only while somebody is looking at a process that may answer.

import { messageOf } from '../common/dom.js';
import { wasReplaced } from './fate.js';

/**
 * @param {number} periodMs from the end of one round to the start of the next
 * @param {() => Promise<void>} round
 * @param {(failure: string) => void} [report] gets an empty text after a good round
 * @param {() => boolean} [isOver]
 */
export async function poll(periodMs, round, report, isOver = wasReplaced) {
  for (;;) {
    while (document.hidden) {
      await new Promise((resolve) => {
        document.addEventListener('visibilitychange', resolve, { once: true });
      });
    }
    if (isOver()) return;
    const failure = await round().then(() => '', messageOf);
    report?.(failure);
    await new Promise((resolve) => setTimeout(resolve, periodMs));
  }
}
