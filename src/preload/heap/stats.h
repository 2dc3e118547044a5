/* How large the heap is, and how much of it is ours. Our threads. */
#pragma once

#include "abi/heap.h"

/* Cheap enough to ask every second. -ENOTSUP if neither jemalloc nor the samples can tell. */
int heap_get_stats(struct heap_stats *stats);

/* The same for a process whose jemalloc has not started, without starting it. False once it has. */
bool heap_get_early_stats(struct heap_stats *stats);

/* The account that glibc or tcmalloc keeps, our own blocks included; else -ENOTSUP. glibc walks
 * its free blocks for this, with the arena locked, so it is only for when the user asks. */
int heap_ask_allocator(struct heap_stats *stats);

/* jemalloc's own report, or -ENOTSUP. */
int heap_print_stats(bool json, struct buffer *out);

/* Moves the calling thread to a jemalloc arena of ours and out of the profile. */
void heap_exclude_thread(void);

/* Returns the free pages of that arena, or of the separate heap, to the system. */
void heap_release_own(void);
