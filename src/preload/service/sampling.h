/* Setting the rates of the timers, the perf events and the sampling of objects, and keeping them up
 * as threads come and go. Any thread, outside handlers. abi/host.h describes the functions. */
#pragma once

#include "abi/sample.h"

int sampling_set_rates(const struct sampler_rates *rates);
int64_t sampling_tend(void);
void sampling_prepare_exec(void);
void sampling_get_status(struct sampler_status *status);

/* The period that the timers have between captures; 0 for none. */
void sampling_set_history_period(int64_t period_ns);

void sampling_after_fork(void);
