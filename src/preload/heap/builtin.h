/* The jemalloc inside the library, behaving as glibc's malloc does. Any thread.
 *
 * We choose its samples ourselves, which costs a fraction of what its profiler does. That profiler
 * takes over if our tables fill up (control.h). */
#pragma once

#include "preload/heap/allocator.h"

extern const struct allocator builtin_functions;

/* The size of the block that a request gets. */
size_t builtin_block_size(size_t size);
