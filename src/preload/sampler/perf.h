/* Rates above the kernel's tick, through a perf task-clock event for each thread. Where the system
 * forbids them, the timers carry on alone. Our threads, one at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether events may be open. Safe in a handler. */
bool perf_is_on(void);

/* The same, and the system has not refused them. Any thread. */
bool perf_is_sampling(void);

void perf_after_fork(void);

/* Gives every thread an event of that period, as far as it can; 0 closes them all. */
void perf_update(int64_t period_ns);
