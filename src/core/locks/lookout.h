/* Looking at a thread from outside: whether it waits for a lock, for which, and who holds that.
 * With the collector's lock held. */
#pragma once

#include "abi/sample.h"
#include "core/collect/store.h"

struct lookout;

/* NULL when out of memory. */
struct lookout *lookout_new(void);
void lookout_free(struct lookout *lookout);
DEFINE_CLEANUP(struct lookout *, lookout_free)

/* What a thread was doing. It holds for as long as the thread's clock stands still. */
struct look {
    pid_t tid;
    int64_t cpu_ns;
    enum {
        LOOK_RUNNING,
        LOOK_BLOCKED,
        LOOK_IN_FUTEX,
        LOOK_UNAVAILABLE
    } state;
    struct program_lock lock; /* that it waits for; of LOCK_TYPE_NONE otherwise */
    bool has_time_limit;
    bool may_wait_for_lock; /* it sleeps on a futex, in code that has no names */
    uintptr_t sp, pc;
    struct stack *stack; /* always there with a lock; otherwise see lookout_stack() */
};

void look_done(struct look *look);

/* Whether the thread has not run since. */
bool look_is_current(const struct look *look);

/* Brings a look, which is zeroed at first, up to date. Returns whether it was so already. */
bool lookout_update(struct lookout *lookout, size_t slot, struct look *look);

/* The stack of a thread that does not run, which the look keeps. NULL if it has run since. */
struct stack *lookout_stack(struct lookout *lookout, size_t slot, struct look *look);

/* For a futex that code outside libc sleeps on, with that stack: the lock, which may be none. */
struct program_lock lookout_judge_futex(struct lookout *lookout, struct program_lock futex,
                                        const struct stack *stack, bool *may_be_lock);

/* Who holds the lock that the thread in the slot waits for; 0 if that is not known. */
pid_t lookout_holder(size_t slot, struct program_lock lock);

/* The address of the first GIL that a thread uses, or 0. */
uintptr_t lookout_gil(void);
