// The control page. The server has rendered it; this makes it live.

import { enhanceCaptureForm } from './capture.js';
import { showCommands } from './commands.js';
import { watchDeadlocks } from './deadlocks.js';
import { showEarlierCaptures } from './earlier.js';
import { hostViewer } from './frame.js';
import { markViewed, setUpHistory } from './history.js';
import { guardLeaving } from './leaving.js';
import { watchProcesses } from './processes.js';
import { watchSplit } from './split.js';
import { watchStatus } from './status.js';

for (const form of document.forms) {
  if (!form.classList.contains('capture')) continue;
  enhanceCaptureForm(form);
  showCommands(form);
}
guardLeaving();
setUpHistory();
hostViewer((viewed) => {
  markViewed(viewed);
  showEarlierCaptures();
});
watchStatus();
watchProcesses();
watchSplit();
watchDeadlocks();

// On the way back from another page, the browser may show this one as it was left.
addEventListener('pageshow', ({ persisted }) => {
  if (persisted) showEarlierCaptures();
});
