/* Futexes, and a lock made of one. Waking is safe anywhere; the rest is not for signal handlers.
 *
 * Unlike pthread's, these keep errno, are no cancellation points, and are reset in a fork child by
 * zeroing them. docs/architecture.md lists every lock. */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/sys.h"

typedef _Atomic uint32_t futex_t;

static inline void futex_wake(futex_t *futex) {
    sys_call(SYS_futex, futex, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

/* Sleeps while the futex holds the value; may return early. False once the deadline has passed. */
static inline bool futex_wait(futex_t *futex, uint32_t value, int64_t deadline) {
    int64_t left = deadline == NEVER ? NEVER : deadline - now_ns();
    if (left <= 0)
        return false;
    struct timespec timeout = timespec_from_ns(left);
    sys_call(SYS_futex, futex, FUTEX_WAIT_PRIVATE, value, deadline == NEVER ? NULL : &timeout);
    return true;
}

/* Whether the futex came to hold the value before the deadline. */
static inline bool futex_await(futex_t *futex, uint32_t wanted, int64_t deadline) {
    for (uint32_t value; (value = *futex) != wanted;)
        if (!futex_wait(futex, value, deadline))
            return false;
    return true;
}

/* Counts an event, and wakes those who wait for the count to change. */
static inline void futex_post(futex_t *futex) {
    atomic_fetch_add(futex, 1);
    futex_wake(futex);
}

static inline void sleep_ns(int64_t ns) {
    futex_t never = 0;
    futex_wait(&never, 0, now_ns() + ns);
}

/* Lets readers finish, which takes them microseconds. The limit is for one that was stopped. */
static inline void await_readers(const atomic_uint *readers) {
    for (int tries = 0; *readers != 0 && tries < 500; tries++)
        sleep_ns(20 * NS_PER_US);
}

struct lock {
    futex_t state; /* 0 free, 1 held, 2 held with waiters */
};

static inline bool lock_acquire_until(struct lock *lock, int64_t deadline) {
    uint32_t state = 0;
    if (atomic_compare_exchange_strong(&lock->state, &state, 1))
        return true;
    while (atomic_exchange(&lock->state, 2) != 0)
        if (!futex_wait(&lock->state, 2, deadline))
            return false;
    return true;
}

static inline struct lock *lock_acquire(struct lock *lock) {
    lock_acquire_until(lock, NEVER);
    return lock;
}

static inline void lock_release(struct lock *lock) {
    if (atomic_exchange(&lock->state, 0) == 2)
        futex_wake(&lock->state);
}

DEFINE_CLEANUP(struct lock *, lock_release)

/* Holds the lock until the block ends. */
#define HOLD(which)                                                                                \
    _cleanup_(lock_releasep) __attribute__((unused)) struct lock *held_ = lock_acquire(which)
