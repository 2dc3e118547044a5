/* One timer for each thread, on its CPU clock. Not for handlers. */
#pragma once

#include "preload/sampler/threads.h"

/* Samples every thread once in period_ns of its CPU time; 0 stops. One thread at a time. */
void timers_set_period(int64_t period_ns);

/* For a thread whose tid was just set, and for one that ends: the second clears its tid. */
void timers_thread_starts(struct thread *thread);
void timers_thread_ends(struct thread *thread);

/* Stops the thread's timer, and any that it gets later, or lets it run again. Safe in a handler. */
void timers_park(struct thread *thread, bool parked);

/* Samples a thread that did not start through us. */
void timers_adopt(pid_t tid);

/* How often a thread was left without a timer, and why the last time (a negative errno). */
uint64_t timers_refused(int *cause);

/* The kernel fires CPU timers on its tick, which is this long. Safe in a handler. */
extern int64_t kernel_tick_ns;

void timers_after_fork(void);
