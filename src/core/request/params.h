/* The parameters of a query or a form. Our threads. */
#pragma once

#include "base/error.h"

#define PARAMS_MAX 64

/* A zeroed list is empty. */
struct params {
    struct param {
        char *name; /* owns the value too */
        const char *value;
    } items[PARAMS_MAX];
    size_t count;
};

void params_done(struct params *params);

/* Adds those of name=value&name=value text. -EINVAL for a bad escape, a NUL, or too many. */
int params_parse(struct params *params, const char *text, size_t size, struct error *error);

/* The first of that name, or NULL. */
const char *params_get(const struct params *params, const char *name);

/* These leave *value as it is if the parameter is missing. */
int params_get_number(const struct params *params, const char *name, uint64_t min, uint64_t max,
                      struct error *error, uint64_t *value);
int params_get_switch(const struct params *params, const char *name, struct error *error,
                      bool *value);
