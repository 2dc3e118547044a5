/* The recent holds of each contended lock, among which the time of each wait is divided.
 * With the collector's lock held.
 *
 * A wait is longer than the holds within it, by the time that woken threads take to run. Each hold
 * gets its share of that too, so both blames have the same total. */
#pragma once

#include "core/collect/event.h"

/* Some of the time that one thread waited. */
struct delay {
    struct program_lock lock;
    int64_t start_ns, end_ns;
    int64_t count, ns; /* of the waits that it stands for */
};

/* Emits it with that blame. The origin's labels are the thread's own. */
void delay_emit(const struct delay *delay, enum blame blame, const struct origin *origin);

/* The same, for a holder who is not known. */
void delay_emit_unknown(const struct delay *delay);

struct holds;

/* NULL when out of memory. */
struct holds *holds_new(void);
void holds_free(struct holds *holds);

void holds_add(struct holds *holds, const struct lock_span *span, const struct origin *origin);

/* When the lock was last seen to be let go, or 0. */
int64_t holds_last_release(struct holds *holds, struct program_lock lock);

/* What this gives to known holders is emitted later, at the latest by holds_flush(). */
void holds_blame(struct holds *holds, const struct delay *delay);
void holds_flush(struct holds *holds);
