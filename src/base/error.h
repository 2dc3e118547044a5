/* The sentence that goes with a negative errno to the user. Any thread; no signal handler. */
#pragma once

#include <errno.h>

#include "base/macro.h"

struct error {
    char message[512];
};

_printf_(2, 3) void error_format(struct error *error, const char *format, ...);

/* Stores the sentence, unless error is NULL, and yields code: `return error_set(...)`. */
#define error_set(error, code, ...) (error_format(error, __VA_ARGS__), (code))

/* The stored sentence, or the text of the code if there is none (as for -ENOMEM). */
const char *error_message(const struct error *error, int code);

/* In place of strerror(), which takes the locale's lock: a fork child could inherit it held. */
const char *errno_text(int code);
