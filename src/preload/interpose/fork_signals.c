#include "preload/heap/fork_signals.h"

#include <signal.h>

#include "base/sys.h"
#include "preload/heap/system.h"

/* A blocked fault or trap kills. The last two belong to the sampler, which does not allocate. */
#define BIT(number) (UINT64_C(1) << ((number)-1))
#define NEVER_HELD                                                                                 \
    (BIT(SIGSYS) | BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGTRAP) | BIT(SIGPROF) | BIT(SIGSTKFLT))

static bool has_handler(int number) {
    struct {
        sighandler_t handler;
        uint64_t flags, restorer, mask;
    } action = {0};
    sys_call(SYS_rt_sigaction, number, NULL, &action, KERNEL_SIGSET_SIZE);
    return action.handler != SIG_DFL && action.handler != SIG_IGN;
}

/* Signals with no handler are left alone. If a Ctrl-C waited in the parent until the child was
 * made, it would kill only the parent. */
uint64_t fork_signals_hold(void) {
    if (system_is_confined())
        return 0;
    uint64_t handled = 0, old = 0;
    for (int number = 1; number < NSIG; number++)
        if (!(NEVER_HELD & BIT(number)) && has_handler(number))
            handled |= BIT(number);
    if (handled != 0)
        sys_call(SYS_rt_sigprocmask, SIG_BLOCK, &handled, &old, KERNEL_SIGSET_SIZE);
    return handled & ~old;
}

void fork_signals_release(uint64_t held) {
    if (held != 0)
        sys_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &held, NULL, KERNEL_SIGSET_SIZE);
}
