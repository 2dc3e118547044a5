/* Patterns that pick frames by name, and which frames of a profile they match. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

enum strip_kind {
    STRIP_MAPPING,  /* frames of mappings whose path contains the text */
    STRIP_FUNCTION, /* frames of functions that match the regular expression */
    STRIP_BELOW,    /* the outermost matching frame and all that it calls */
    STRIP_LEAF,     /* matching frames, only while they are at the leaf end */
    STRIP_FOCUS,    /* for a filter: whole stacks, unless a frame matches */
    STRIP_IGNORE,   /* for a filter: whole stacks, if a frame matches */
};

#define STRIP_BIT(kind) (1U << (kind))

/* NULL is the empty set of rules. */
struct strip_rules;

/* Creates *rules if need be. -EINVAL, with the place, for a bad expression. */
int strip_rules_add(struct strip_rules **rules, enum strip_kind kind, const char *pattern,
                    struct error *error);
void strip_rules_free(struct strip_rules *rules);
DEFINE_CLEANUP(struct strip_rules *, strip_rules_free)

struct verdicts {
    const struct profile *profile;
    uint8_t *mappings, *names; /* for each mapping, and each string that names a function */
};

/* -EINVAL for an expression that runs past the engine's limits. */
int verdicts_init(struct verdicts *verdicts, const struct profile *profile,
                  const struct strip_rules *rules, struct error *error);
void verdicts_done(struct verdicts *verdicts);

/* The STRIP_BIT() of each kind of rule that matches this line of the location. */
unsigned verdict_of(const struct verdicts *verdicts, uint32_t location, size_t line);
