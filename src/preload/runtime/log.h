/* Lines for the program's stderr, for as long as descriptor 2 is the file that it was at start.
 * Any thread, outside handlers. Ours cannot reach it, so their lines wait for log_flush(). */
#pragma once

#include "base/lock.h"
#include "settings/settings.h"

void log_init(enum log_level level);
void log_after_fork(void);

void log_line(enum log_level level, const char *line);

/* The same, after "profhttp: ". */
_printf_(2, 3) void log_message(enum log_level level, const char *format, ...);

/* Writes the waiting lines. On a thread that has the program's descriptors. */
void log_flush(void);

/* A thread of ours that keeps the program's descriptors, and flushes lines as they come. */
void log_thread_start(void);
void log_thread_stop(void);
