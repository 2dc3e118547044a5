/* Dropping frames from a profile. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

enum strip_kind {
    STRIP_MAPPING,  /* frames of mappings whose path contains the text */
    STRIP_FUNCTION, /* frames of functions that match the regular expression */
    STRIP_BELOW,    /* the outermost matching frame and all that it calls */
    STRIP_LEAF,     /* matching frames, only while they are at the leaf end */
};

/* NULL is the empty set of rules. */
struct strip_rules;

/* Creates *rules if need be. -EINVAL, with the place, for a bad expression. */
int strip_rules_add(struct strip_rules **rules, enum strip_kind kind, const char *pattern,
                    struct error *error);
void strip_rules_free(struct strip_rules *rules);
DEFINE_CLEANUP(struct strip_rules *, strip_rules_free)

/* Replaces *profile. A stack stripped to nothing keeps its weight under FRAME_STRIPPED.
 * -EINVAL for an expression that runs past the engine's limits. */
int profile_strip(struct profile **profile, const struct strip_rules *rules, struct error *error);

/* For a named profile of allocations, whose leaves should be those who asked for the memory. */
int profile_strip_operator_new(struct profile **profile, struct error *error);
