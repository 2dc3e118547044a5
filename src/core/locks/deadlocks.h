/* Who waits for whom at this moment, for a thread dump. With the collector's lock held. */
#pragma once

#include "core/collect/event.h"
#include "core/locks/lookout.h"

/* A thread that waits for a lock. */
struct waiter {
    struct look look;
    size_t slot;
    pid_t holder;          /* 0 if it is not known */
    const char *holder_is; /* NULL for a thread of this process; or see core/locks/labels.h */
    /* Not 0 if it is in a cycle, or its lock's holder has ended. The members of one share this. */
    unsigned deadlock;
    size_t reached_from;
};

struct waiters {
    struct waiter *items;
    size_t count, capacity;
};

int waiters_init(struct waiters *waiters);
void waiters_done(struct waiters *waiters);

/* NULL unless that thread waits for a lock, with that stack. */
const struct waiter *waiters_find(const struct waiters *waiters, const struct origin *thread);

/* The thread's labels with those of its wait; NULL when out of memory. */
struct labels *waiter_labels(const struct waiter *waiter, const struct origin *thread);
