// The control page. The server has rendered it; this makes it live.

import { enhanceCaptureForm } from './capture.js';
import { showCommands } from './commands.js';
import { showEarlierCaptures } from './earlier.js';
import { watchProcesses } from './processes.js';
import { watchSplit } from './split.js';
import { watchStatus } from './status.js';

for (const form of document.forms) {
  if (!form.classList.contains('capture')) continue;
  enhanceCaptureForm(form);
  showCommands(form);
}
watchStatus();
watchProcesses();
watchSplit();

// Also on the way back from the viewer, when the browser shows the page as it was left.
addEventListener('pageshow', showEarlierCaptures);
