/* PROFHTTP_DUMP_DIR: writing the history and the heap profile ahead of time, since nothing of ours
 * runs when the process is killed. Without that setting, all of these do nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* On the program's thread, before the service thread starts: in the constructor, and in a fork
 * child. */
void evidence_start(void);
void evidence_after_fork(void);

/* The program's threads, also in their handlers. */

/* Before a call after which the folder may be out of reach: waits briefly for the file to open. */
void evidence_open_ahead(void);

/* Around a clean exit or an exec. The first returns whether the service thread has a file to
 * remove, for which the caller should wait before the second. */
bool evidence_begin_leaving(void);
void evidence_finish_leaving(void);

/* The exec has failed. */
void evidence_come_back(void);

/* The service thread. */

/* Whenever it wakes, after keeper_tend(). Returns when it is next due: NEVER in an idle process. */
int64_t evidence_tend(void);

/* When the process leaves, and when the thread ends. */
void evidence_remove(void);
void evidence_put_down(void);
