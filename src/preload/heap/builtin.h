/* The jemalloc inside the library, behaving as glibc's malloc does. The program's threads. */
#pragma once

#include "preload/heap/allocator.h"

/* False if jemalloc cannot start. `functions` then has to be filled anew. */
bool builtin_start(const char *options, struct jemalloc *jemalloc, struct allocator *functions);

/* The size of the block that a request gets. */
size_t builtin_block_size(size_t size);
