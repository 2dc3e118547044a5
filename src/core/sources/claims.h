/* Whose each range of anonymous memory is, as far as the preload knows at one moment.
 * Our threads. */
#pragma once

#include "abi/mappings.h"
#include "core/procfs/smaps.h"

/* By address, and disjoint. Zeroed at first. */
struct claims {
    struct seen_mapping *items;
    size_t count, capacity;
    bool failed;
};

void claims_done(struct claims *claims);

/* The mappings that were seen. */
int claims_of_program(struct claims *out);

/* The profiler's pages and the built-in allocator's, with no frames. Adds to what is there. */
int claims_add_own(struct claims *claims);

/* The same for the stacks of our threads, which glibc maps. */
int claims_add_own_stacks(const struct smaps *smaps, struct claims *claims);

/* The first claim that ends after the address, or NULL. */
const struct seen_mapping *claims_find(const struct claims *claims, uintptr_t address);

/* The size of what glibc's malloc has mapped from this page on, going by the header that it puts
 * there; or 0. */
size_t claims_glibc_size(uintptr_t address);

/* All the pages of the loaded object that holds the address; empty if none does. */
struct address_range claims_object_at(uintptr_t address);
