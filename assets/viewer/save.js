// Saving the profile: as pprof or a page by the browser alone, in other formats by the server.

import { download } from '../common/dom.js';
import { fileName } from '../common/server.js';
import { writePage } from './page.js';
import { withDefaultType } from './pprof.js';
import { convert } from './sources.js';
import { fragmentOf } from './state.js';

/** @import { View } from './view.js' */

/**
 * @param {Blob} profile
 * @param {View} view
 */
function pageWith(profile, { shown, baseline, state }) {
  return writePage({
    profile,
    baseline: baseline?.capture.content ?? new Blob(),
    view: fragmentOf({ ...state, capture: '', baseline: '' }),
    pid: shown.capture.pid ?? '',
    baselineTitle: baseline?.capture.title ?? '',
  });
}

/**
 * @param {View} view
 * @param {string} format
 * @returns {Promise<string>} the file's name
 */
export async function saveAs(view, format) {
  const { shown, selected } = view;
  const { capture, profile } = shown;
  const taken = new Date(profile.time || capture.time).toISOString().slice(0, 19);
  const stem = [profile.program || 'profile', selected.type.name, taken.replace(/[-:]/g, '')];
  let content = await withDefaultType(capture.content, selected.type);
  if (format === 'html') content = await pageWith(content, view);
  else if (format !== 'pprof') content = await convert(content, format, view.frames);
  const name = fileName(stem.join('-'), format);
  download(content, name);
  return name;
}
