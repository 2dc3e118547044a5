/* The blocks that a process gets before the built-in jemalloc has started. Starting it takes as
 * long as most commands run, and most need no more than is here. No lock: any thread, inside
 * malloc. */
#pragma once

#include "base/macro.h"

#define EARLY_SIZE (256 * KIB)

/* Once. Returns the start of their room, or NULL. */
void *early_prepare(void);

bool is_early(const void *block);

/* A zeroed block, or NULL if there is no room. Its room is never used again. The alignment is 0 or
 * a power of two. */
void *early_allocate(size_t size, size_t alignment);

size_t early_usable_size(const void *block);
void early_free(const void *block);
size_t early_live_bytes(void);
