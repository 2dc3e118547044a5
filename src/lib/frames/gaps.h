/* Telling the reader of a profile what is missing from it. Our threads. */
#pragma once

#include "lib/frames/builder.h"

#define WHY_UNAVAILABLE                                                                            \
    "there is no /proc, or the process is not dumpable, as after setuid (PROFHTTP_DUMPABLE=1 "     \
    "keeps it dumpable)"

/* Adds samples with no stack, and a warning that says why. */
void gaps_add_lost(struct builder *builder, int64_t count, int64_t amount, const char *why);

/* Warns if some of all the samples have a stack that is cut or unavailable. */
void gaps_describe(struct profile *profile, int64_t cut, int64_t unavailable, int64_t all);
