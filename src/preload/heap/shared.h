/* Learning the size of allocations from the program's own jemalloc, which does not tell the hook.
 * Without it, the peak could be found only by asking for statistics again and again.
 * Inside malloc, on any thread. */
#pragma once

#include "preload/heap/allocator.h"

/* Wraps malloc, calloc and realloc of the table. */
void shared_note_sizes(struct allocator *functions);

/* The size of the allocation under way, given its innermost frame; 0 if the call passed us by, as
 * mallocx() and operator new do. */
size_t shared_request_size(uint64_t frame);
