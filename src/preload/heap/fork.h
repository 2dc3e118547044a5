/* The built-in jemalloc's fork handlers.
 *
 * They take some 1,500 locks, which makes both processes copy the 50 pages that those lie in. So,
 * as glibc does with its own, we leave them out when no other thread can be in the allocator.
 * They are also left out where they would deadlock: in a signal handler that interrupted malloc. */
#pragma once

#include "base/macro.h"

/* is_alone says whether the process has no thread but the caller and ours. */
void heap_fork_init(bool (*is_alone)(void));

/* Before any library registers handlers. */
void heap_fork_register(void);

/* Around a copy of the process for which libc runs no handlers. */
void heap_fork_before_raw(void);
void heap_fork_after_raw(bool is_child);

/* No other thread forks, or starts jemalloc, until the block ends. */
#define EXCLUDE_FORKS _cleanup_(heap_fork_admit) bool has_excluded_ = heap_fork_exclude()
bool heap_fork_exclude(void);
bool heap_fork_try_exclude(void);
void heap_fork_admit(const bool *was_taken);

/* Before jemalloc's profiler is switched on, or asked anything. */
void heap_fork_note_profiler(void);

/* In a fork child: whether the caller was interrupted inside jemalloc. No thread may start then, as
 * it would find the heap half changed and its locks open. */
bool heap_fork_interrupted_malloc(void);

/* On a thread of ours, before it first allocates. */
void heap_fork_note_own_thread(void);
