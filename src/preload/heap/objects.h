/* Sampling allocations by count. It swaps the dispatch table, so it costs nothing while off. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One allocation in every `interval` goes to the ring; 0 stops. -ENOTSUP if the program's
 * allocations do not pass through us. Our threads, one at a time, or a fork child. */
int objects_set_interval(uint32_t interval);

/* True if a signal handler forked while its thread was writing a sample. The parent's ring must
 * then stay, and that thread calls sample_after_fork() once it is done. */
bool objects_after_fork(void);
