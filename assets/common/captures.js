// The latest captures, kept in the browser so that they can be opened again and compared, also
// after the program has been restarted.

/**
 * @typedef {object} Capture
 * @property {string} id
 * @property {string} title
 * @property {number} time when it was taken or opened, in milliseconds since 1970
 * @property {Blob} content pprof
 * @property {boolean} [isFile] the title is the name of the file that it came from
 * @property {boolean} [isFromAddress] it came with a page, as by format=html
 * @property {boolean} [isBaseline] another profile has been compared with it
 * @property {string} [pid] of its process, or 'all'
 * @property {HistoryRange} [range] if it is a part of the history
 *
 * @typedef {{kind: string, from: number, to: number}} HistoryRange in Unix seconds
 */

/** Of each group, so that what is quickly had does not push out what is hard to get again. */
const KEPT_CAPTURES = 20;

/** @param {Capture} capture */
function groupOf({ isBaseline, isFile, isFromAddress, range }) {
  if (isBaseline) return 'baselines';
  if (isFile) return 'files';
  if (isFromAddress) return 'page loads';
  return range ? 'history' : 'captures';
}

/**
 * @template T
 * @param {IDBRequest<T>} operation
 * @returns {Promise<T>}
 */
function resultOf(operation) {
  return new Promise((resolve, reject) => {
    operation.onsuccess = () => resolve(operation.result);
    operation.onerror = () => reject(operation.error);
  });
}

/**
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => IDBRequest<T>} operate
 * @returns {Promise<T>}
 */
async function inStore(mode, operate) {
  const opening = indexedDB.open('profhttp', 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore('captures', { keyPath: 'id' });
  const database = await resultOf(opening);
  const transaction = database.transaction('captures', mode);
  const operation = operate(transaction.objectStore('captures'));
  database.close();

  // Not the operation's success: leaving the page before the commit would undo it.
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve(operation.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/**
 * @param {string} title
 * @param {Blob} content
 * @returns {Capture}
 */
export function newCapture(title, content) {
  const time = Date.now();
  return { id: time.toString(36) + Math.random().toString(36).slice(2, 6), title, time, content };
}

/**
 * Newest first; none where the browser keeps nothing.
 * @returns {Promise<Capture[]>}
 */
export async function keptCaptures() {
  const captures = await inStore('readonly', (store) => store.getAll()).catch(() => []);
  return captures.sort((a, b) => b.time - a.time);
}

/** @param {Capture} capture */
export async function forgetCapture(capture) {
  await inStore('readwrite', (store) => store.delete(capture.id));
}

/**
 * @param {Capture} capture
 * @returns {Promise<boolean>} whether the browser took it
 */
export async function keepCapture(capture) {
  try {
    await inStore('readwrite', (store) => store.put(capture));
    const others = (await keptCaptures()).filter(
      (kept) => kept.id !== capture.id && groupOf(kept) === groupOf(capture),
    );
    await Promise.all(others.slice(KEPT_CAPTURES - 1).map(forgetCapture));
    return true;
  } catch {
    return false;
  }
}
