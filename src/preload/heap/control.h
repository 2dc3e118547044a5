/* The heap profile's switches, and its dump, for jemalloc's samples and ours together.
 * Our threads, unless a function says otherwise. If there is no heap profile, these fail with
 * -ENOTSUP or do nothing. */
#pragma once

#include "abi/heap.h"
#include "preload/heap/stats.h"

#define ALL_ARENAS "4096"

/* Through thread-self: /proc/self/fd/N is the program's descriptor N, which a dump would truncate.
 */
#define HEAP_DUMP_PATH "/proc/thread-self/fd/"

/* Inside the first allocation. */
void heap_start(bool active);

/* Inside the built-in malloc, after a sample. Our tables are bounded, and jemalloc's are not: it
 * keeps the whole stack of every live sample. So its profiler takes over before ours are full. */
void heap_hand_over_if_full(void);

/* In a fork child, once the allocator works again: ends a pause. If !keep, ends sampling. */
void heap_after_fork(bool keep);

void heap_get_status(struct heap_status *status);

/* Deactivating drops what was collected. Pausing does not. */
int heap_set_active(bool active);
void heap_set_paused(bool paused);

/* Before a seccomp filter that may kill: ends our sampling for good, and leaves the built-in
 * allocator only the system calls that glibc's makes. The program's threads. */
void heap_confine(void);

/* The heap_v2 text. */
int heap_dump(struct buffer *out);

/* Whether a dump of a heap of this size would hold the program up for no more than some
 * milliseconds. A dump that the user did not ask for is made only then. */
bool heap_dump_is_brief(size_t live_bytes);
