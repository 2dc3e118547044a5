/* All that we ask of jemalloc's mallctl. Our threads, unless a function says otherwise.
 * With no jemalloc, or one that does not profile, these fail with -ENOTSUP or do nothing. */
#pragma once

#include "abi/heap.h"

#define ALL_ARENAS "4096"

/* Through thread-self: /proc/self/fd/N is the program's descriptor N, which a dump would truncate.
 */
#define HEAP_DUMP_PATH "/proc/thread-self/fd/"

/* Inside the first allocation. Returns why there will be no heap profile, or NULL. */
const char *heap_start(void);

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

int heap_get_stats(struct heap_stats *stats);
int heap_print_stats(bool json, struct buffer *out);

/* The calling thread's counters of bytes allocated and freed. Safe in the backtrace hook. */
bool heap_thread_counters(const uint64_t **allocated, const uint64_t **freed);

/* Moves the calling thread to an arena of ours and out of the profile. */
void heap_exclude_thread(void);

/* Returns that arena's free pages to the system. */
void heap_release_own(void);
