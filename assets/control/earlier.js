// The list of the captures that this browser keeps.

import { forgetCapture, keptCaptures } from '../common/captures.js';
import { byId, download, find, make } from '../common/dom.js';
import { fileName } from '../common/server.js';
import { formatMoment } from '../common/units.js';
import { viewerFragment } from './frame.js';

/** @import { Capture } from '../common/captures.js' */

/** @param {Capture} capture */
function stemOf({ title, time }) {
  const words = title.match(/[\p{L}\p{N}]+/gu) ?? [];
  return [...words, new Date(time).toISOString().slice(0, 19).replace(/[-:]/g, '')].join('-');
}

/** @param {Capture} capture */
function captureRow(capture) {
  const save = make('button', { className: 'link' }, 'Download');
  const forget = make('button', { className: 'link' }, 'Remove');
  save.onclick = () => download(capture.content, fileName(stemOf(capture), 'pprof'));
  forget.onclick = ({ detail: clicks }) => {
    // The second click of a double click lands on the row that has moved up.
    if (clicks < 2) forgetCapture(capture).then(showEarlierCaptures);
  };
  return make(
    'tr',
    {},
    make('td', {}, make('a', { href: viewerFragment(capture) }, capture.title)),
    make('td', { className: 'when' }, formatMoment(capture.time)),
    make('td', { className: 'actions' }, save, forget),
  );
}

export async function showEarlierCaptures() {
  const captures = await keptCaptures();
  byId('earlier').hidden = !captures.length;
  find('#earlier tbody', HTMLElement).replaceChildren(...captures.map(captureRow));
}
