/* What the preload notes about the program's locks, while a capture asks. Safe anywhere. */
#pragma once

#include <pthread.h>

#include "base/macro.h"

enum lock_type {
    LOCK_TYPE_NONE,
    LOCK_TYPE_MUTEX,
    LOCK_TYPE_RWLOCK,
    LOCK_TYPE_LIBC,  /* one of libc's own, such as that of a FILE */
    LOCK_TYPE_GIL,   /* Python's: see gil_of_condition() */
    LOCK_TYPE_FUTEX, /* a word that some other code sleeps on; perhaps no lock at all */
    LOCK_TYPE_QUEUE, /* such a word that belongs to the waiter: the lock's address is not known */
};

struct program_lock {
    uintptr_t address;
    enum lock_type type;
    bool is_shared; /* another process may hold it */
    pid_t holder;   /* as a wait for it began, if the preload saw who */
};

/* A time for which one thread waited for a lock, or held it while others waited. */
struct lock_span {
    struct program_lock lock;
    bool is_hold;
    int64_t start_ns, end_ns;
    /* Its length; or more, if it also stands for others that were too many to record. */
    int64_t weight;
};

static inline bool span_is_sampled(const struct lock_span *span) {
    return span->weight > span->end_ns - span->start_ns;
}

/* The GIL's address is that of its mutex, which follows its condition variable. */
static inline uintptr_t gil_of_condition(uintptr_t condition) {
    return condition + sizeof(pthread_cond_t);
}
