/* Whether code outside libc sleeps on a futex for a lock, or for work. The futex does not say, so
 * the names of the functions on the stack must. Our threads, one at a time. */
#pragma once

#include "base/hash.h"
#include "core/collect/store.h"

enum futex_use {
    FUTEX_USE_UNKNOWN, /* no function there has a name */
    FUTEX_USE_OTHER,   /* nothing says that it is a lock */
    FUTEX_USE_WORK,    /* a condition, a channel or the like */
    FUTEX_USE_LOCK,    /* the futex is in the lock */
    FUTEX_USE_QUEUE,   /* a lock whose waiters each sleep on a futex of their own */
};

/* Remembers each frame that it has looked up. Zeroed at first. */
struct futex_users {
    struct futex_user *items;
    size_t count, capacity;
    struct hash_index index;
};

void futex_users_done(struct futex_users *users);

/* For a stack whose leaf is the futex call. */
enum futex_use futex_users_judge(struct futex_users *users, const struct stack *stack);
