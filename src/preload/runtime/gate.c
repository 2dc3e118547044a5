#include "preload/runtime/gate.h"

#include "base/lock.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/sigset.h"

/* A thread that forks may be in a fork handler, waiting for a lock of the thread that enters. */
#define PROGRAM_PATIENCE (100 * NS_PER_MS)

static futex_t inside, closers;
static THREAD_LOCAL unsigned entered_here, closed_here;
static THREAD_LOCAL bool is_quiet;

static void step_out(void) {
    if (--inside == 0 && closers != 0)
        futex_wake(&inside);
}

void gate_enter(void) {
    if (entered_here++ > 0)
        return;
    int64_t deadline = is_own_thread ? NEVER : now_ns() + PROGRAM_PATIENCE;
    for (;;) {
        bool in_time = futex_await(&closers, 0, deadline);
        inside++;
        if (closers == 0 || !in_time)
            return;
        step_out();
    }
}

void gate_leave(void) {
    if (--entered_here == 0)
        step_out();
}

bool gate_is_occupied(void) {
    return inside != 0;
}

/* A handler that forks or exits must find the two counts in step. */
static void add_closures(int count) {
    uint64_t mask = signals_block(EVERY_SIGNAL);
    closed_here += count;
    closers += count;
    if (closers == 0)
        futex_wake(&closers);
    signals_restore(mask);
}

void gate_lower(unsigned closures) {
    if (closures == 0)
        return;
    add_closures((int)closures);
    /* With a limit: those inside may wait for a lock that the caller holds. */
    is_quiet = futex_await(&inside, 0, now_ns() + NS_PER_S);
}

unsigned gate_lift(void) {
    unsigned closures = closed_here;
    if (closures > 0)
        add_closures(-(int)closures);
    return closures;
}

void gate_close(void) {
    gate_lower(1);
}

bool gate_is_quiet(void) {
    return is_quiet;
}

void gate_open(void) {
    add_closures(-1);
}

void gate_after_fork(void) {
    inside = entered_here > 0;
    closers = closed_here;
}
