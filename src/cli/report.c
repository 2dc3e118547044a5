#include "cli/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static bool progress_disabled, progress_shown;

_printf_(2, 0) static void append_line(struct buffer *out, const char *format, va_list arguments) {
    char text[2 * PATH_MAX];
    vsnprintf(text, sizeof text, format, arguments);
    text_append_plain(out, text);
}

void report(const char *format, ...) {
    _cleanup_(buffer_done) struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    append_line(&line, format, arguments);
    va_end(arguments);
    progress_clear();
    fprintf(stderr, "profhttp: %s\n", line.failed ? errno_text(ENOMEM) : buffer_text(&line));
}

int report_failure(const char *subject, const struct error *error, int code) {
    report("%s%s%s", subject ? subject : "", subject ? ": " : "", error_message(error, code));
    return EXIT_FAILURE;
}

void progress(const char *format, ...) {
    struct winsize window;
    const char *terminal = getenv("TERM");
    if (progress_disabled || ioctl(STDERR_FILENO, TIOCGWINSZ, &window) < 0 ||
        (terminal && streq(terminal, "dumb")))
        return;
    _cleanup_(buffer_done) struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    append_line(&line, format, arguments);
    va_end(arguments);
    /* A line that wraps could not be erased. */
    fprintf(stderr, ERASE_LINE "%.*s", (window.ws_col > 0 ? window.ws_col : 80) - 1,
            buffer_text(&line));
    progress_shown = true;
}

void progress_clear(void) {
    if (progress_shown)
        fputs(ERASE_LINE, stderr);
    progress_shown = false;
}

void progress_disable(void) {
    progress_disabled = true;
}
