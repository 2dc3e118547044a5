#include "preload/signals/masks.h"

#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/sample.h"
#include "preload/signals/signals.h"

#define PROF SIGNAL_BIT(SIGPROF)

/* Nobody blocks this one but by blocking all. Returning from a handler, siglongjmp and swapcontext
 * change the mask unseen; if it is no longer blocked, neither should SIGPROF seem to be. */
#define WITNESS SIGNAL_BIT(SIGSTKFLT)

static THREAD_LOCAL bool hiding;

static bool is_hidden(uint64_t real) {
    return hiding && (real & WITNESS) && !(real & PROF);
}

static bool may_hide(uint64_t mask) {
    return (mask & PROF) && (mask & WITNESS) && current_thread && process.active &&
           !signals_program_profiles();
}

bool masks_hiding(void) {
    return hiding;
}

void masks_thread_starts(bool inherited_hiding) {
    uint64_t mask = signals_block(0);
    hiding = inherited_hiding || may_hide(mask);
    if (may_hide(mask))
        signals_restore(mask & ~PROF);
}

static int change_mask(int (*next)(int, const sigset_t *, sigset_t *), int how, const sigset_t *set,
                       sigset_t *old) {
    uint64_t asked = set ? sigset_bits(set) : 0;
    bool hide = how != SIG_UNBLOCK && may_hide(asked);
    if (!hide && !hiding)
        return next(how, set, old);

    sigset_t passed, real = {0};
    if (set)
        passed = (sigset_t){{hide ? asked & ~PROF : asked}};
    /* Before the call, for a signal that it lets in. */
    bool was_hiding = hiding;
    bool decides_sigprof = set && (how == SIG_SETMASK || (asked & PROF));
    if (decides_sigprof)
        hiding = hide;
    int r = next(how, set ? &passed : NULL, &real);
    if (r != 0) {
        hiding = was_hiding;
        return r;
    }
    uint64_t before = sigset_bits(&real);
    if (was_hiding && (before & WITNESS)) {
        before |= PROF;
        /* The witness goes while SIGPROF stays: block it in earnest. */
        if (how == SIG_UNBLOCK && (asked & WITNESS) && !(asked & PROF))
            signals_block(PROF);
    }
    if (old)
        old->__val[0] = before;
    return 0;
}

_export_ int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(sigprocmask), how, set, old);
}

_export_ int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}

bool masks_defer_if_hidden(siginfo_t *info, ucontext_t *context) {
    if (!is_hidden(sigset_bits(&context->uc_sigmask)))
        return false;
    sigaddset(&context->uc_sigmask, SIGPROF);
    /* The kernel lets only the main thread send the process a signal with the kernel's codes. */
    pid_t pid = sys_getpid();
    if (info->si_code == SI_TKILL)
        sys_call(SYS_rt_tgsigqueueinfo, pid, sys_gettid(), SIGPROF, info);
    else if (sys_call(SYS_rt_sigqueueinfo, pid, SIGPROF, info) < 0)
        sys_call(SYS_kill, pid, SIGPROF);
    return true;
}

bool masks_reveal(void) {
    bool hidden = hiding && is_hidden(signals_block(0));
    if (hidden)
        signals_block(PROF);
    return hidden;
}

void masks_conceal(bool revealed) {
    if (revealed)
        signals_restore(signals_block(0) & ~PROF);
}

/* A thread that waits for every signal must not be handed one of ours. One can be pending only as
 * the wait starts, so starting it again does not stretch the timeout. */
_export_ int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout) {
    siginfo_t own_info;
    siginfo_t *received = info ?: &own_info;
    int r;
    do
        r = NEXT(sigtimedwait)(set, received, timeout);
    while (r == SIGPROF && sample_signal_is_ours(received));
    return r;
}

_export_ int sigwaitinfo(const sigset_t *set, siginfo_t *info) {
    return sigtimedwait(set, info, NULL);
}

_export_ int sigwait(const sigset_t *set, int *signal) {
    int r = TEMP_FAILURE_RETRY(sigtimedwait(set, NULL, NULL));
    if (r < 0)
        return errno;
    *signal = r;
    return 0;
}
