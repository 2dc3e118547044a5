#include "preload/runtime/gate.h"

#include "base/lock.h"

static futex_t inside, closers;

void gate_enter(void) {
    for (;;) {
        futex_await(&closers, 0, NEVER);
        inside++;
        if (closers == 0)
            return;
        gate_leave();
    }
}

void gate_leave(void) {
    if (--inside == 0 && closers != 0)
        futex_wake(&inside);
}

bool gate_close(void) {
    closers++;
    /* With a limit: a constructor that forks holds the loader's lock, which they may wait for. */
    return futex_await(&inside, 0, now_ns() + NS_PER_S);
}

void gate_open(void) {
    if (--closers == 0)
        futex_wake(&closers);
}

void gate_after_fork(void) {
    inside = closers = 0;
}
