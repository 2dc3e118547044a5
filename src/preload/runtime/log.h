/* Lines for the program's stderr, for as long as descriptor 2 is the file that it was at start.
 * Any thread, outside handlers. Ours do not have it, so their lines wait for log_flush(), unless
 * log_thread_start() was called. A full stderr loses lines, and holds nobody up. */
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

/* Makes the lines of our threads go out as they come. Each borrows the program's descriptor for a
 * moment. Where the system does not allow that, a thread that keeps the program's descriptors runs.
 */
void log_thread_start(void);
void log_thread_stop(void);
