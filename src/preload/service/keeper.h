/* Keeping the history: switching it on, noting its series, and making room in it. */
#pragma once

#include "abi/history.h"

/* On the program's thread, before the service thread starts: in the constructor, and in a fork
 * child. */
void keeper_start(bool has_reader);
void keeper_after_fork(void);

/* For good. */
void keeper_stop(void);

/* The service thread, whenever it wakes. Returns when it is next due: NEVER in an idle process. */
int64_t keeper_tend(void);

/* The service thread, before it allocates or asks jemalloc for statistics, either of which makes it
 * one of jemalloc's users. */
void keeper_exclude_thread(void);

/* The service thread: adds a point for now to the series, and tells the time of its last point. */
void keeper_note_point(void);
int64_t keeper_last_point_ns(void);

/* Our threads. */
void keeper_get_status(struct history_status *status);

/* Copies the series, oldest first and ending in a point for now. Returns how many there are. */
size_t keeper_get_points(struct history_point points[HISTORY_POINTS_MAX + 1]);

/* The same for the points after that time, without one for now. */
size_t keeper_get_points_after(int64_t time_ns, struct history_point points[HISTORY_POINTS_MAX]);

/* All the CPU time of the children that ended between the points around that range. */
int64_t keeper_children_cpu_ns(int64_t from_ns, int64_t to_ns);
