// Where profiles come from: the page itself, the browser's kept captures, and files.

import { keepCapture, keptCaptures, newCapture } from '../common/captures.js';
import { messageOf } from '../common/dom.js';
import { chosenPid, isServed, request, routeUrl } from '../common/server.js';
import { partsOfFile, partsOfThisPage } from './page.js';
import { readPprof } from './pprof.js';
import { readState } from './state.js';
import { typeTitle } from './words.js';

/** @import { Capture } from '../common/captures.js' */
/** @import { Profile } from './pprof.js' */
/** @import { ViewState } from './state.js' */
/** @typedef {{capture: Capture, profile: Profile}} Opened */

/** @type {Map<string, Opened>} */
const opened = new Map();

/**
 * @param {Capture} capture
 * @param {Profile} profile
 */
function remember(capture, profile) {
  const entry = { capture, profile };
  opened.set(capture.id, entry);
  return entry;
}

/**
 * What the page was written with. Its ids are the same at each load, so that links to a view of a
 * saved page work.
 * @returns {Promise<ViewState>} the view that it was saved with
 */
export async function openEmbedded() {
  const { profile: content, baseline, view, pid, baselineTitle } = partsOfThisPage();
  if (content.size) {
    const profile = await readPprof(content);
    const title = `${typeTitle(profile.defaultType)} · ${profile.program}`;
    const capture = { ...newCapture(title, content), pid: pid || chosenPid, isFromAddress: true };
    opened.set('', remember(capture, profile));
    if (isServed) keepCapture(capture);
  }
  if (baseline.size) {
    remember({ ...newCapture(baselineTitle, baseline), id: 'saved' }, await readPprof(baseline));
  }
  return { ...readState(view), capture: '', baseline: baseline.size ? 'saved' : '' };
}

/**
 * @param {string} id
 * @returns {Promise<Opened | undefined>} nothing, for an empty id in a page with no profile
 */
export async function openCapture(id) {
  if (!id || opened.has(id)) return opened.get(id);
  const capture = (await keptCaptures()).find((kept) => kept.id === id);
  if (!capture) {
    throw new Error(
      'This browser does not hold that profile: an address has only the view. If someone sent it, ' +
        'ask for the file that their Share button makes.',
    );
  }
  return remember(capture, await readPprof(capture.content));
}

/** What there is to compare with, newest first. */
export async function knownCaptures() {
  const captures = [...new Set(opened.values())].map(({ capture }) => capture);
  const kept = await keptCaptures();
  captures.push(...kept.filter(({ id }) => !captures.some((capture) => capture.id === id)));
  return captures.sort((a, b) => b.time - a.time);
}

/** @param {Opened} baseline it is kept apart, so that later profiles do not push it out */
export async function keepAsBaseline({ capture }) {
  if (capture.id !== 'saved') await keepCapture({ ...capture, isBaseline: true });
}

/**
 * @param {Blob} content
 * @param {string} format
 * @param {string} [frames] the kind to keep alone, if any
 */
export async function convert(content, format, frames) {
  const response = await request(routeUrl('convert', { format, ...(frames && { frames }) }), {
    method: 'POST',
    body: content,
  });
  return response.blob();
}

/** @param {Blob} content */
async function readContent(content) {
  return { content, profile: await readPprof(content) };
}

/** @param {Blob} file */
async function startsAsText(file) {
  const start = new Uint8Array(await file.slice(0, 256).arrayBuffer());
  return start.length > 0 && start.every((byte) => byte >= '\t'.charCodeAt(0));
}

/**
 * The page reads pprof itself. The server reads the other formats, and has names for the addresses
 * of its own program.
 * @param {Blob} file
 */
async function readAnyFormat(file) {
  const byServer = async () => readContent(await convert(file, 'pprof'));
  try {
    const read = await readContent(file);
    return isServed && read.profile.lacksNames ? await byServer().catch(() => read) : read;
  } catch (error) {
    if (isServed) return byServer();
    const reason = (await startsAsText(file)) ? 'It is text, not pprof.' : messageOf(error);
    throw new Error(
      `${reason} A saved page opens pprof files and other saved pages. For another ` +
        'format, run “profhttp convert” on it first, or open it in a running profhttp.',
    );
  }
}

/**
 * @param {string} title
 * @param {{content: Blob, profile: Profile}} read
 * @param {string} [pid]
 */
async function keepFile(title, { content, profile }, pid) {
  const capture = { ...newCapture(title, content), isFile: true, pid };
  await keepCapture(capture);
  return remember(capture, profile);
}

/**
 * A saved page brings its view and its baseline.
 * @param {File} file
 * @returns {Promise<{shown: Opened, baseline?: Opened, view?: ViewState}>}
 */
export async function openFile(file) {
  try {
    const page = await partsOfFile(file);
    if (!page) return { shown: await keepFile(file.name, await readAnyFormat(file)) };
    const shown = await keepFile(file.name, await readContent(page.profile), page.pid);
    const view = page.view ? readState(page.view) : undefined;
    if (!page.baseline.size) return { shown, view };
    const baseline = await keepFile(page.baselineTitle, await readContent(page.baseline));
    return { shown, view, baseline };
  } catch (error) {
    throw new Error(`Cannot open ${file.name}. ${messageOf(error)}`);
  }
}
