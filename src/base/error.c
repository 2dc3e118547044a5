#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(struct error *error, const char *format, ...) {
    if (!error)
        return;
    /* Through a copy, so that the old message can be one of the arguments. */
    struct error formatted;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(formatted.message, sizeof formatted.message, format, arguments);
    va_end(arguments);
    *error = formatted;
}

const char *error_message(const struct error *error, int code) {
    return error && error->message[0] ? error->message : errno_text(code);
}

const char *errno_text(int code) {
    const char *text = strerrordesc_np(abs(code));
    return text ? text : "Unknown error";
}
