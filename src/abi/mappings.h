/* What the core may know of the anonymous memory that the program has mapped. */
#pragma once

#include "abi/sample.h"

#define MAPPINGS_BATCH 256

/* Whole pages that one call mapped, and that no call has been seen to unmap. */
struct seen_mapping {
    struct address_range range;
    uint64_t ticket;        /* its place in the order of calls */
    const uint64_t *frames; /* they last for ever */
    size_t frame_count;     /* 0 if the profiler mapped it, or an allocator with a heap profile */
};

struct mappings_status {
    bool has_lost_track; /* some mappings were seen, and are no longer listed */
    bool has_short_stacks;
    /* There is a heap profile, of an allocator that may get memory without our seeing it. */
    bool malloc_is_unseen, malloc_is_glibc;
};

typedef void range_fn(void *context, struct address_range range);
