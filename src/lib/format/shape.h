/* The shape that a user wants a profile in: its format, its names, and what is left out of it.
 * Our threads.
 *
 * Routes and the command both take their options from shape_options. To add one, give it a field
 * in struct shape, a row in that table, and a step in shape_apply(). */
#pragma once

#include "lib/format/budget.h"
#include "lib/profile/filter.h"
#include "lib/profile/strip.h"
#include "lib/profile/view.h"

/* Zeroed, it asks for a named profile with nothing left out. */
struct shape {
    const struct format *format; /* NULL until one is chosen */
    const char *type;            /* the sample type to show, or NULL */
    struct strip_rules *strip;
    enum view view;
    struct filter filter;
    struct budget budget;
    bool drops_other_types, no_symbolize;
    enum {
        TIMES_AS_THEY_COME,
        TIMES_WANTED,
        TIMES_UNWANTED
    } times;
};

void shape_done(struct shape *shape);

struct shape_option {
    const char *parameter; /* its name in a URL, or NULL if only the command takes it */
    const char *flag;      /* its name in the command, without the dashes */
    const char *argument;  /* what the help calls the flag's value, or NULL if it takes none */
    const char *help;

    /* The shape may keep the value's pointer. -EINVAL, with a sentence, for a bad value. */
    int (*set)(struct shape *shape, const char *value, struct error *error);

    const char *flag_value; /* what a flag without an argument sets */
    char letter;            /* the flag's short form, or 0 */
    bool repeats;           /* every value counts; otherwise a URL's first does */
    bool is_format;
};

#define SHAPE_OPTIONS_MAX 16

/* Ends in a row whose flag is NULL. */
extern const struct shape_option shape_options[SHAPE_OPTIONS_MAX + 1];

bool shape_needs_names(const struct shape *shape);

/* Whether a capture should note the time of each sample, which scrapers have no use for. */
bool shape_needs_times(const struct shape *shape);

/* Names the addresses of *profile, which it may replace. */
typedef int name_fn(const void *context, struct error *error, struct profile **profile);

/* Chooses the sample type, calls add_names if names are needed, strips, and takes the view. May
 * replace *profile. */
int shape_apply(const struct shape *shape, name_fn *add_names, const void *context,
                struct error *error, struct profile **profile);
