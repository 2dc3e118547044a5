/* Heap profiles of this process, without names. Our threads. */
#pragma once

#include "abi/heap.h"
#include "base/error.h"
#include "lib/profile/profile.h"

/* -ENOTSUP, with the reason, if there can be none; -EACCES while sampling is not active. */
int heap_profile_check(struct error *error);

int heap_profile_now(struct error *error, struct profile **out);

struct heap_sums {
    int64_t live, live_cut, allocated, allocated_cut; /* bytes, and those whose stack is cut */
};

/* The heap at one moment, with no remarks yet. */
struct heap_snapshot {
    struct profile *profile;
    struct heap_sums sums;
    struct heap_status status;
};

int heap_snapshot_take(struct error *error, struct heap_snapshot *out);
void heap_snapshot_done(struct heap_snapshot *snapshot);

/* The change since then. Its remarks are about that time alone. */
int heap_profile_growth(const struct heap_snapshot *before, struct error *error,
                        struct profile **out);

/* From near the highest live total so far. */
int heap_profile_peak(struct error *error, struct profile **out);

/* The allocator's statistics, as "key: value" comments. */
void heap_profile_add_stats(struct profile *profile);
