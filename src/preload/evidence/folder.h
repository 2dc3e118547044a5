/* Keeps PROFHTTP_DUMP_DIR within bounds. The service thread. */
#pragma once

/* Removes the files of processes that left cleanly, and those of the dead that are too many, oldest
 * first. It touches no file of a live process, and none that is not evidence. */
void evidence_folder_tidy(int folder);
