// The list of the captures that this browser keeps.

import { forgetCapture, keptCaptures } from '../common/captures.js';
import { byId, download, find, make } from '../common/dom.js';
import { routeUrl } from '../common/server.js';
import { formatMoment } from '../common/units.js';

/** @import { Capture } from '../common/captures.js' */

/** @param {Capture} capture */
export function viewerUrl({ id }) {
  return `${routeUrl('static/viewer.html')}#capture=${id}`;
}

/** @param {Capture} capture */
function captureRow(capture) {
  const save = make('button', { className: 'link' }, 'Download');
  const forget = make('button', { className: 'link' }, 'Remove');
  save.onclick = () => download(capture.content, `profile-${capture.id}.pb.gz`);
  forget.onclick = () => forgetCapture(capture).then(showEarlierCaptures);
  return make(
    'tr',
    {},
    make('td', {}, make('a', { href: viewerUrl(capture) }, capture.title)),
    make('td', { className: 'when' }, formatMoment(capture.time)),
    make('td', { className: 'actions' }, save, forget),
  );
}

export async function showEarlierCaptures() {
  const captures = await keptCaptures();
  byId('earlier').hidden = !captures.length;
  find('#earlier tbody', HTMLElement).replaceChildren(...captures.map(captureRow));
}
