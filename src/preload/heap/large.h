/* Large blocks: those of LARGE_SIZE or more, which get mappings of their own, as under glibc.
 *
 * jemalloc would copy one to grow it, round it up by as much as a quarter, keep its addresses for
 * ever, and promise more than the kernel has. It never sees these, so we sample them (live.h) and
 * count them, and stats.c adds them to its answers. Any thread, inside malloc. */
#pragma once

#include "abi/heap.h"
#include "abi/sample.h"
#include "preload/heap/large_table.h"

/* The live large block at that address, or NULL. Every one starts a page. */
static inline struct large_block *large_find(const void *pointer) {
    return (uintptr_t)pointer % 4096 == 0 ? large_table_find((uintptr_t)pointer) : NULL;
}

/* size is at least LARGE_SIZE, and alignment 0 or a power of two. These return NULL if the kernel
 * refuses, and leave errno alone. A block that could not be resized is as it was. */
void *large_allocate(size_t size, size_t alignment, bool zeroed);
void *large_resize(struct large_block *block, size_t size);
void large_free(struct large_block *block); /* once its sample is removed */

void large_add_stats(struct heap_stats *stats);

/* Visits the program's live blocks. *cursor starts at 0. False at the end. */
bool large_next(size_t *cursor, struct address_range *range);
