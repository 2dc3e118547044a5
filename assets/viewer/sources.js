// Where profiles come from: the page itself, the browser's kept captures, and files.

import { keepCapture, keptCaptures, newCapture } from '../common/captures.js';
import { byId, messageOf } from '../common/dom.js';
import { chosenPid, isServed, request, routeUrl } from '../common/server.js';
import { readPprof } from './pprof.js';
import { typeTitle } from './words.js';

/** @import { Capture } from '../common/captures.js' */
/** @import { Profile } from './pprof.js' */
/** @typedef {{capture: Capture, profile: Profile}} Opened */

/** @type {Map<string, Opened>} */
const opened = new Map();

/** @param {string} text */
function decodeBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Blob([bytes]);
}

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
 * @returns {Promise<string>} the id of its baseline, if it is a saved comparison
 */
export async function openEmbedded() {
  const content = decodeBase64(byId('embedded-profile').textContent);
  if (content.size) {
    const profile = await readPprof(content);
    const capture = newCapture(
      `${typeTitle(profile.defaultType)} · ${profile.executable}`,
      content,
    );
    if (isServed) capture.pid = chosenPid;
    opened.set('', remember(capture, profile));
    if (isServed) keepCapture({ ...capture, isFromAddress: true });
  }
  const baseline = decodeBase64(byId('embedded-baseline').textContent);
  if (baseline.size) {
    const capture = { ...newCapture('the saved baseline', baseline), id: 'saved' };
    remember(capture, await readPprof(baseline));
  }
  return baseline.size ? 'saved' : '';
}

/**
 * @param {string} id
 * @returns {Promise<Opened | undefined>} nothing, for an empty id in a page with no profile
 */
export async function openCapture(id) {
  if (!id || opened.has(id)) return opened.get(id);
  const capture = (await keptCaptures()).find((kept) => kept.id === id);
  if (!capture) {
    throw new Error('This browser does not hold that profile. Open its file, or capture anew.');
  }
  return remember(capture, await readPprof(capture.content));
}

/** What there is to compare with, newest first. */
export async function knownCaptures() {
  const captures = [...new Set(opened.values())].map(({ capture }) => capture);
  const kept = isServed ? await keptCaptures() : [];
  captures.push(...kept.filter(({ id }) => !captures.some((capture) => capture.id === id)));
  return captures.sort((a, b) => b.time - a.time);
}

/**
 * @param {Blob} content
 * @param {string} format
 */
export async function convert(content, format) {
  const response = await request(routeUrl('convert', { format }), {
    method: 'POST',
    body: content,
  });
  return response.blob();
}

/** @param {Blob} content */
async function readContent(content) {
  return { content, profile: await readPprof(content) };
}

/**
 * The page reads pprof and saved pages itself. The server reads the other formats, and has names
 * for the addresses of its own program.
 * @param {Blob} file
 */
async function readAnyFormat(file) {
  if (/^<!doctype html/i.test(await file.slice(0, 16).text())) {
    const encoded = /id="embedded-profile">([\w+/=]+)</.exec(await file.text());
    if (!encoded) throw new Error('It is a web page with no profile in it.');
    return readContent(decodeBase64(encoded[1]));
  }
  const byServer = async () => readContent(await convert(file, 'pprof'));
  try {
    const read = await readContent(file);
    return isServed && read.profile.lacksNames ? await byServer().catch(() => read) : read;
  } catch (error) {
    if (isServed) return byServer();
    throw new Error(
      `${messageOf(error)} A saved page opens pprof files and other saved pages. For another ` +
        'format, run “profhttp convert” on it first, or open it in a running profhttp.',
    );
  }
}

/** @param {File} file */
export async function openFile(file) {
  const { content, profile } = await readAnyFormat(file).catch((error) => {
    throw new Error(`Cannot open ${file.name}. ${messageOf(error)}`);
  });
  const capture = { ...newCapture(file.name, content), isFile: true };
  if (isServed) await keepCapture(capture);
  return remember(capture, profile);
}
