/* An errand is the system calls that we add, on a thread of the program's, to a call that changes
 * its privileges. Another thread may be about to give every thread a seccomp filter that kills for
 * those calls, so it waits for the errands first. Safe in a handler.
 *
 * Begin an errand before looking at process.active, and clear that before waiting. */
#pragma once

#include "base/macro.h"

void errand_begin(void);
void errand_end(void);

static inline void errand_end_in_cleanup(const int *unused) {
    (void)unused;
    errand_end();
}

/* Until the block ends. */
#define ERRAND                                                                                     \
    _cleanup_(errand_end_in_cleanup) __attribute__((unused)) int errand_ = (errand_begin(), 0)

/* Ends the caller's own, and waits for those of other threads, for a limited time. */
void errands_await(void);

void errands_after_fork(void);
