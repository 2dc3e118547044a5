/* Keeping a profile within what a collector accepts. Our threads. */
#pragma once

#include "lib/format/format.h"

/* 0 for no limit. */
struct budget {
    uint64_t samples;
    uint64_t bytes; /* as pprof, before gzip */
};

/* Prunes the lightest calls until the profile fits, and then replaces *profile. -EINVAL if not even
 * its mappings and comments fit. */
int profile_fit_budget(struct profile **profile, struct budget budget, struct error *error);
