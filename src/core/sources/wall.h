/* Where every thread is, running or not. With the collector's lock held.
 *
 * No signal is sent for this. A blocked thread's stack is read from outside, once for each time it
 * blocks. A running thread's time waits for the next sample of its CPU timer, and gets that stack.
 */
#pragma once

#include "core/collect/stacks.h"

typedef void wall_emit_fn(const struct stack *stack, int64_t ns, void *context);

struct wall;

/* emit is called with a NULL context as time is accounted. */
struct wall *wall_new(wall_emit_fn *emit);
void wall_free(struct wall *wall);

/* Looks at the threads. -ENOMEM if some must wait for a later tick. */
int wall_tick(struct wall *wall);

void wall_note_cpu_sample(struct wall *wall, const struct stack *stack);

/* Accounts all time up to now. */
void wall_flush(struct wall *wall);

/* Emits where each thread is now, if emit is not NULL. Returns how many have no stack yet. */
size_t wall_current(struct wall *wall, wall_emit_fn *emit, void *context);
