/* jemalloc's own heap profiler. Our threads, unless a function says otherwise. */
#pragma once

#include "abi/heap.h"

/* The options that switch it on, each followed by a comma. */
#define PROFILER_OPTIONS_SIZE 64
void profiler_options(bool active, char options[PROFILER_OPTIONS_SIZE]);

/* Gives it our hook. False if there is no jemalloc, or it is too old, or it runs without
 * profiling. Inside an allocation. */
bool profiler_start(void);

bool profiler_is_active(void);
int profiler_set_active(bool active);
int profiler_reset(void);

/* Gives it back the hook that it had. The program's threads. */
void profiler_remove_hook(void);

/* The heap_v2 text, without the list of mappings. */
int profiler_dump(struct buffer *out);

/* Whether a dump would hold up the program's allocations only briefly, as far as the last one and
 * the growth since then can tell. */
bool profiler_dump_is_brief(size_t live_bytes);

/* In a fork child: whether it can still dump. */
bool profiler_survived_fork(void);

/* The calling thread's counters of bytes allocated and freed. Safe in the backtrace hook. */
bool profiler_thread_counters(const uint64_t **allocated, const uint64_t **freed);
