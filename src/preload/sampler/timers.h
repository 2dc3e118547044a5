/* One timer for each thread, on its CPU clock. Not for handlers. */
#pragma once

#include "preload/sampler/threads.h"

/* The signal of our timers and perf events: a tick. preload/signals/ticks.h says why this one. */
#define TICK_SIGNAL (__SIGRTMIN + 1)

/* Samples every thread once in period_ns of its CPU time; 0 stops. One thread at a time. */
void timers_set_period(int64_t period_ns);

/* For a thread whose tid was just set, and for one that ends: the second clears its tid. */
void timers_thread_starts(struct thread *thread);
void timers_thread_ends(struct thread *thread);

/* Samples a thread that did not start through us. */
void timers_adopt(pid_t tid);

/* How often a thread was left without a timer, and why the last time (a negative errno). */
uint64_t timers_refused(int *cause);

/* The kernel fires CPU timers on its tick, which is this long. Safe in a handler. */
extern int64_t kernel_tick_ns;

void timers_after_fork(void);
