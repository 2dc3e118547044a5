/* Wall captures: where every thread is, running or not. With the collector's lock held.
 *
 * No signal is sent for this. A blocked thread's stack is read from outside, once for each time it
 * blocks. A running thread's time waits for the next sample of its CPU timer, and gets that stack.
 */
#pragma once

#include "base/error.h"
#include "core/collect/event.h"

void wall_init(void);

/* Starts noting in the history where threads wait, unless that has begun. Without the lock. */
int wall_feed_history(struct error *error);

/* These two are for while a wall capture runs. */

/* False while some running thread has not been sampled yet. */
bool wall_has_every_stack(void);

/* Tells where each thread is now. */
void wall_visit_threads(void (*visit)(const struct origin *origin, void *context), void *context);
