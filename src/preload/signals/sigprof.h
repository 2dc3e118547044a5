/* What the handler does with a SIGPROF. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* For a tick, which is a signal of our timers or perf events. */
void sigprof_take_tick(const siginfo_t *info, const ucontext_t *context);

/* For a signal of the program's: leaves it pending if the program believes it blocked. Otherwise
 * returns false, with the mask that was in force in *mask. */
bool sigprof_defer(const siginfo_t *info, ucontext_t *context, uint64_t *mask);

/* Whether a tracer has passed the signal on as its own, as ltrace does with our ticks. */
bool sigprof_is_from_tracer(const siginfo_t *info);
