/* The functions that answer the routes, by the file that holds them. Our threads. */
#pragma once

#include "core/routes/deliver.h"

/* route_time.c */
route_fn route_cpu, route_profile_cpu, route_profile_wall, route_go_profile, route_legacy_profile,
    route_time_flame_graph;
/* Makes the profile of a capture. Its context is a struct sampling. */
collect_fn collect_for_seconds;

/* route_locks.c */
route_fn route_profile_locks, route_go_mutex, route_go_block;

/* route_profiler.c */
void route_profiler_init(void);
route_fn route_profiler_start, route_profiler_stop;

/* route_threads.c */
route_fn route_profile_threads, route_deadlocks;

/* route_heap.c */
route_fn route_profile_heap, route_profile_allocs, route_profile_peak, route_legacy_heap,
    route_heap_dump, route_heap_mzfg, route_heap_flame_graph, route_allocator_stats;

/* route_mmap.c */
route_fn route_profile_mmap;

/* route_control.c */
route_fn route_root, route_mode;

/* route_convert.c */
route_fn route_convert, route_symbol;

/* route_status.c */
route_fn route_status, route_metrics, route_memory, route_cmdline;

/* route_history.c */
route_fn route_history;

/* route_tree.c */
route_fn route_processes, route_targets;

/* page.c */
route_fn route_page, route_gone, route_static, route_go_index;
