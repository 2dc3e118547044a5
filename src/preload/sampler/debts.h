/* Making the totals of short-lived threads exact. Safe in a handler.
 *
 * A thread that lives for less than a tick is sampled or not by chance, and on a busy machine not
 * even that: it tends to start just after a tick. So as one ends, the difference between its CPU
 * time and its samples is noted under its start function, and goes to the first sample of the next
 * thread that starts there. */
#pragma once

#include "preload/sampler/threads.h"

/* On the thread, as it ends. */
void debts_note(const struct thread *thread);

/* The weight of the thread's first sample, in place of one tick. */
int64_t debts_settle(struct thread *thread, int64_t tick_ns);

/* As sampling starts. */
void debts_forget(void);
