/* The parameters of a query or a form. Our threads. */
#pragma once

#include "base/error.h"

#define PARAMS_MAX 64

/* A zeroed list is empty. */
struct params {
    struct param {
        char *name; /* owns the value and the flag too */
        const char *value;
        bool *was_read;
    } items[PARAMS_MAX];
    size_t count;
};

void params_done(struct params *params);

/* Adds those of name=value&name=value text. -EINVAL for a bad escape, a NUL, or too many. */
int params_parse(struct params *params, const char *text, size_t size, struct error *error);

/* The first of that name, or NULL. */
const char *params_get(const struct params *params, const char *name);

/* For a parameter that can be repeated: the next value from *cursor on, which starts at 0. */
const char *params_next(const struct params *params, const char *name, size_t *cursor);

/* Writes the names that no function here was asked for, with commas between them, or "". They are
 * safe in a header. A parameter with an empty value, as forms send, does not count. */
void params_list_unread(const struct params *params, char *out, size_t size);

/* These leave *value as it is if the parameter is missing. */
int params_get_number(const struct params *params, const char *name, uint64_t min, uint64_t max,
                      struct error *error, uint64_t *value);
int params_get_switch(const struct params *params, const char *name, struct error *error,
                      bool *value);
