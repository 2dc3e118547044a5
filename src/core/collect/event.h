/* What flows from the sources to the captures. */
#pragma once

#include "abi/sample.h"
#include "core/collect/store.h"

/* Where something happened. Two origins are the same if their bytes are. */
struct origin {
    struct stack *stack;                /* NULL if there was no memory for it or for the labels */
    struct labels *labels;              /* or NULL */
    int64_t tid;                        /* 0 if not known */
    char thread_name[THREAD_NAME_SIZE]; /* padded with NULs */
};

/* Whose stack gets the time that a thread waits for a lock. Other kinds have only the first. */
enum blame {
    BLAME_HOLDER,
    BLAME_WAITER,
};

/* It borrows its stack and labels: whoever keeps them takes a reference. */
struct event {
    enum capture_kind kind;
    int64_t time_ns; /* of the monotonic clock; for a span of time, its end */
    int64_t weight;  /* nanoseconds, or the bytes of an allocation */
    struct origin origin;
    int64_t count; /* for WEIGH_AS_GIVEN */
    enum blame blame;
};

static inline void origin_set_thread(struct origin *origin, pid_t tid, const char *name) {
    origin->tid = tid;
    memset(origin->thread_name, 0, THREAD_NAME_SIZE);
    memcpy(origin->thread_name, name, strnlen(name, THREAD_NAME_SIZE - 1));
}
