/* The real signal mask, past our own interposers. Safe anywhere. */
#pragma once

#include <signal.h>

#include "base/sys.h"

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

/* All but glibc's own two: setuid() waits for every thread to take one of them. */
#define EVERY_SIGNAL (~(SIGNAL_BIT(__SIGRTMIN) | SIGNAL_BIT(__SIGRTMIN + 1)))

struct kernel_sigaction {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static inline uint64_t sigset_bits(const sigset_t *set) {
    return set->__val[0];
}

/* Returns the old mask. */
static inline uint64_t signals_block(uint64_t signals) {
    uint64_t old = 0;
    sys_call(SYS_rt_sigprocmask, SIG_BLOCK, &signals, &old, KERNEL_SIGSET_SIZE);
    return old;
}

/* Those that are pending and blocked. */
static inline uint64_t signals_pending(void) {
    uint64_t pending = 0;
    sys_call(SYS_rt_sigpending, &pending, KERNEL_SIGSET_SIZE);
    return pending;
}

static inline void signals_restore(uint64_t mask) {
    sys_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
}
