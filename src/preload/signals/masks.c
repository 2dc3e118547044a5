#include "preload/signals/masks.h"

#include <stdatomic.h>

#include "preload/runtime/next.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/timers.h"

#define TICK SIGNAL_BIT(TICK_SIGNAL)
#define WITNESS SIGNAL_BIT(__SIGRTMIN)

/* Whether we ever added the tick's signal to a handler's mask. */
static atomic_bool handlers_block_ticks;

uint64_t masks_as_believed(uint64_t real) {
    return real & WITNESS ? real | TICK : real & ~TICK;
}

void masks_adjust_action(struct sigaction *action) {
    uint64_t mask = sigset_bits(&action->sa_mask);
    /* A handler that shuts out even a profiler may have an alternate stack with no room for one. */
    bool forbids_nesting = (action->sa_flags & SA_ONSTACK) && (mask & SIGNAL_BIT(SIGPROF));
    if (forbids_nesting)
        handlers_block_ticks = true;
    action->sa_mask.__val[0] = forbids_nesting ? mask | TICK : mask & ~TICK;
}

bool masks_hiding(void) {
    return false;
}

void masks_thread_starts(bool inherited_hiding) {
    (void)inherited_hiding;
    signals_unblock(TICK);
}

uint64_t masks_before_exec(void) {
    uint64_t real = signals_unblock(TICK);
    if (masks_as_believed(real) & TICK)
        signals_block(TICK);
    return real;
}

/* A program that leaves such a handler by longjmp() has to unblock its signals itself. */
static bool must_unblock_ticks(int how, uint64_t set) {
    return how == SIG_UNBLOCK && (set & SIGNAL_BIT(SIGPROF)) && handlers_block_ticks;
}

int masks_system_call(int how, const uint64_t *set, uint64_t *old) {
    uint64_t passed;
    if (memory_is_readable((uintptr_t)set)) {
        memcpy(&passed, set, sizeof passed);
        if (how != SIG_UNBLOCK)
            passed &= ~TICK;
        else if (must_unblock_ticks(how, passed))
            passed |= TICK;
        set = &passed;
    }
    int r = (int)NEXT(syscall)(SYS_rt_sigprocmask, how, set, old, KERNEL_SIGSET_SIZE);
    if (r == 0 && old)
        *old = masks_as_believed(*old);
    return r;
}

static int change_mask(__typeof__(sigprocmask) *next, int how, const sigset_t *set, sigset_t *old) {
    if (set && must_unblock_ticks(how, sigset_bits(set)))
        signals_unblock(TICK);
    int r = next(how, set, old);
    if (r == 0 && old)
        old->__val[0] = masks_as_believed(sigset_bits(old));
    return r;
}

_export_ int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(sigprocmask), how, set, old);
}

_export_ int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}
