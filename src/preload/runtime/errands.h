/* An errand is the system calls that we add, on a thread of the program's, to a call that changes
 * its privileges. Another thread may be about to give every thread a seccomp filter that kills for
 * those calls, so it waits for the errands first. Safe in a handler.
 *
 * Look at process.active after an errand has begun, and clear it before waiting. */
#pragma once

#include "base/macro.h"
#include "preload/runtime/process.h"

void errand_begin(void);
void errand_end(void);

static inline void errand_end_if(const bool *has_begun) {
    if (*has_begun)
        errand_end();
}

/* Until the block ends, which should not hold the program's own call: that may take long. */
#define ERRAND                                                                                     \
    _cleanup_(errand_end_if) __attribute__((unused)) bool errand_ =                                \
        process.active && (errand_begin(), true)

/* Ends the caller's own, and waits for those of other threads, for a limited time. */
void errands_await(void);

void errands_after_fork(void);
