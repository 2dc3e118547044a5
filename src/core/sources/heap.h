/* Heap profiles of this process, without names. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

/* -ENOTSUP, with the reason, if there can be none; -EACCES while sampling is not active. */
int heap_profile_check(struct error *error);

int heap_profile_now(struct error *error, struct profile **out);

/* From near the highest live total so far. */
int heap_profile_peak(struct error *error, struct profile **out);

/* jemalloc's statistics, as "key: value" comments. */
void heap_profile_add_stats(struct profile *profile);
