/* What the command says on stderr: messages, and a line of progress on a terminal. */
#pragma once

#include "base/error.h"

#define EXIT_USAGE 2

/* One line, "profhttp: ...". Control characters in it do not reach the terminal. */
_printf_(1, 2) void report(const char *format, ...);

/* Reports "subject: sentence" and returns EXIT_FAILURE. The subject may be NULL. */
int report_failure(const char *subject, const struct error *error, int code);

/* Shows a line that the next one replaces, if stderr is a terminal. */
_printf_(1, 2) void progress(const char *format, ...);
void progress_clear(void);
void progress_disable(void);
