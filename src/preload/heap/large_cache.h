/* Pages of freed large blocks (large.h), kept so that a loop does not fault them in each time.
 *
 * It keeps about what glibc would: nothing of a size that was never freed before, no block above
 * 32 MiB, and for each thread twice the largest block. Any thread, inside malloc. Nobody waits for
 * it: a thread that finds it busy does without. */
#pragma once

#include "abi/sample.h"
#include "base/sys.h"

/* Used pages of that size, or NULL. */
void *large_cache_take(size_t size);

/* Takes exactly this range, if it is there. */
bool large_cache_take_at(uintptr_t start, size_t size);

/* Keeps the pages or unmaps them. `live` is the size of the large blocks that remain. */
void large_cache_put(uintptr_t start, size_t size, size_t live);

/* Unmaps everything, and returns whether there was anything. */
bool large_cache_empty(void);

size_t large_cache_size(void);

/* Visits the ranges. *cursor starts at 0. False at the end. */
bool large_cache_next(size_t *cursor, struct address_range *range);

void large_cache_after_fork(void);
