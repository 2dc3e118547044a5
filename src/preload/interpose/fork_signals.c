#include "preload/interpose/fork_signals.h"

#include <stdatomic.h>

#include "preload/interpose/program_threads.h"
#include "preload/interpose/seccomp.h"
#include "preload/runtime/sigset.h"

/* A blocked fault or trap kills. The last two belong to the sampler, which takes no lock. */
#define NEVER_HELD                                                                                 \
    (SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGTRAP) |         \
     SIGNAL_BIT(SIGPROF) | SIGNAL_BIT(SIGSTKFLT))

static atomic_bool is_on;
static THREAD_LOCAL volatile unsigned depth;
static THREAD_LOCAL volatile uint64_t held;

static bool has_handler(int number) {
    struct kernel_sigaction action = {0};
    sys_call(SYS_rt_sigaction, number, NULL, &action, KERNEL_SIGSET_SIZE);
    return action.handler != SIG_DFL && action.handler != SIG_IGN;
}

void fork_signals_start(void) {
    is_on = true;
}

bool fork_signals_are_on(void) {
    return is_on;
}

void fork_signals_mind_filter(const struct sock_fprog *filter) {
    if (!filter || seccomp_may_be_fatal(filter->filter, filter->len, SYS_rt_sigaction) ||
        seccomp_may_be_fatal(filter->filter, filter->len, SYS_rt_sigprocmask))
        is_on = false;
}

/* Signals with no handler are left alone. If a Ctrl-C waited in the parent until the child was
 * made, it would kill only the parent. */
static uint64_t block_handled(void) {
    uint64_t handled = 0;
    for (int number = 1; number < NSIG; number++)
        if (!(NEVER_HELD & SIGNAL_BIT(number)) && has_handler(number))
            handled |= SIGNAL_BIT(number);
    return handled == 0 ? 0 : handled & ~signals_block(handled);
}

/* The signals are blocked before the depth rises, so a handler that forks finds it at 0. */
void fork_signals_hold(void) {
    uint64_t blocked = depth == 0 && is_on && !program_threads_may_be_many() ? block_handled() : 0;
    if (depth++ == 0)
        held = blocked;
}

void fork_signals_release(void) {
    uint64_t signals = held;
    if (--depth == 0 && signals != 0)
        sys_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, NULL, KERNEL_SIGSET_SIZE);
}
