/* Rates above the kernel's tick, through a perf task-clock event for each thread. Where the system
 * forbids them, the timers carry on alone. Our threads, one at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* If the user's signal queue is full, the kernel sends SIGIO in place of an event's signal, and by
 * default that kills. guard is called before any event opens, and has to prevent that. */
void perf_init(void (*guard)(void));

/* Whether events may be open. Safe in a handler. */
bool perf_is_on(void);

void perf_after_fork(void);

/* Gives every thread an event of that period, as far as it can; 0 closes them all. */
void perf_update(int64_t period_ns);
