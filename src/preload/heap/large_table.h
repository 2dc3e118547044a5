/* The live large blocks (see large.h), by address. No lock: any thread, inside malloc.
 *
 * No two of them start in the same LARGE_SIZE of addresses, so the address is an index. */
#pragma once

#include <stdatomic.h>

#include "base/sys.h"

#define LARGE_SIZE MIB

struct large_block {
    _Atomic uintptr_t start; /* 0 while the entry is free */
    _Atomic size_t size;
    atomic_bool is_ours; /* allocated for the profiler */
};

/* The block that starts at the address, or NULL. */
struct large_block *large_table_find(uintptr_t start);

/* A block that the kernel has moved cannot be moved back, so the memory for its entry is set aside
 * beforehand. NULL if there is none. */
struct large_leaf *large_table_reserve(void);
void large_table_release(struct large_leaf *reserved);

/* The free entry for an address. Uses up `reserved`. */
struct large_block *large_table_entry(uintptr_t start, struct large_leaf *reserved);

/* Visits the entries in use, which may change meanwhile. *cursor starts at 0. NULL at the end. */
struct large_block *large_table_next(size_t *cursor);
