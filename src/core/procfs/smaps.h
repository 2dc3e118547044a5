/* The kernel's list of this process's mappings, with their resident sizes. Our threads. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/maps_line.h"

struct region {
    struct maps_line line; /* here its path does end in a NUL */
    size_t resident;
    bool is_unreserved; /* mapped with MAP_NORESERVE */
};

/* Zeroed at first. */
struct smaps {
    struct buffer text;
    struct region *regions; /* by address, and disjoint */
    size_t count, capacity;
};

int smaps_read(struct error *error, struct smaps *smaps);
void smaps_done(struct smaps *smaps);

/* The kernel backs shared anonymous memory with files that are on no disk. */
bool region_is_shared_anonymous(const struct region *region);
