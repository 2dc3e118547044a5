/* Profiles from the history, without names. None is a capture. Our threads. */
#pragma once

#include "core/sources/history_range.h"
#include "lib/profile/profile.h"

/* -ENOTSUP, with the reason, if that part is not kept; -EINVAL if nothing of the range is held. */
int history_profile(enum history_part part, struct time_range range, bool merge_threads,
                    struct error *error, struct profile **out);
