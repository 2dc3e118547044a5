/* Profiles with no HTTP: PROFHTTP_SIGNAL and PROFHTTP_OUTPUT. Called on the service thread; the
 * work is done on a thread of its own, which ends when nothing is due. */
#pragma once

#include <stdbool.h>

void recorder_init(void);
void recorder_start(void);
void recorder_stop(void);

/* The signal arrived. */
void recorder_toggle(void);

/* Writes what there is, before exit or exec. */
void recorder_flush(bool exiting);
