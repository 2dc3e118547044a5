/* Dropping frames from a profile. Our threads. */
#pragma once

#include "lib/profile/rules.h"

/* Replaces *profile. A stack stripped to nothing keeps its weight under FRAME_STRIPPED.
 * -EINVAL for an expression that runs past the engine's limits. */
int profile_strip(struct profile **profile, const struct strip_rules *rules, struct error *error);

/* For a named profile of allocations, whose leaves should be those who asked for the memory. */
int profile_strip_operator_new(struct profile **profile, struct error *error);
