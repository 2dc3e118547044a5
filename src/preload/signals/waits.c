#include "preload/signals/waits.h"

#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/sampler/sample.h"
#include "preload/signals/masks.h"
#include "preload/signals/parking.h"

/* glibc's function makes its system call within this much stack. */
#define CALL_DEPTH 512

/* The thread's call that has a mask. A longjmp() out of a handler leaves it stale, so it
 * counts only for a signal that ends a system call just below that frame. */
static THREAD_LOCAL volatile struct wait {
    uintptr_t frame;
    const sigset_t *mask; /* not read before the kernel has, since the address may be bad */
    bool must_restart;
} waiting;

static bool ends_with_eintr(const ucontext_t *context) {
#ifdef __x86_64__
    return context->uc_mcontext.gregs[REG_RAX] == -EINTR;
#else
    return (long)context->uc_mcontext.regs[0] == -EINTR;
#endif
}

_hot_ bool waits_interrupted(const ucontext_t *context, uint64_t *mask) {
    if (waiting.frame - registers_from_context(context).sp > CALL_DEPTH ||
        !ends_with_eintr(context) || !memory_is_readable((uintptr_t)waiting.mask))
        return false;
    /* A mask that blocks SIGPROF is passed on as it is: a thread that sleeps gets no ticks. */
    if (sigset_bits(waiting.mask) & PROF)
        return false;
    *mask = sigset_bits(waiting.mask);
    return true;
}

_hot_ void waits_note_tick(const ucontext_t *context) {
    uint64_t mask;
    if (!waits_interrupted(context, &mask))
        return;
    /* Either the tick was pending, or it came just ahead of the signal that ended the call. That
     * signal is blocked again once we return. */
    uint64_t only_in_call = sigset_bits(&context->uc_sigmask) & ~mask;
    waiting.must_restart = only_in_call & (PROF | signals_pending());
}

static bool needs_watching(const sigset_t *mask) {
    return mask && process.active;
}

/* A call that starts again ends at once, or had not begun to wait, so its timeout holds. */
#define WAIT_WITH_MASK(name, parameters, call)                                                     \
    _export_ int name parameters {                                                                 \
        if (!needs_watching(mask))                                                                 \
            return call;                                                                           \
        struct wait outer = waiting;                                                               \
        int r, saved_errno = errno;                                                                \
        do {                                                                                       \
            errno = saved_errno;                                                                   \
            waiting = (struct wait){(uintptr_t)__builtin_frame_address(0), mask, false};           \
            r = call;                                                                              \
        } while (r < 0 && waiting.must_restart);                                                   \
        waiting = outer;                                                                           \
        return r;                                                                                  \
    }

/* glibc has it from 2.35 on. */
static int next_epoll_pwait2(int fd, struct epoll_event *events, int count,
                             const struct timespec *timeout, const sigset_t *mask) {
    __typeof__(syscall) *system_call = NEXT(syscall);
    if (next_functions.epoll_pwait2)
        return NEXT(epoll_pwait2)(fd, events, count, timeout, mask);
    return (int)system_call(SYS_epoll_pwait2, fd, events, count, timeout, mask, KERNEL_SIGSET_SIZE);
}

// clang-format off
WAIT_WITH_MASK(sigsuspend, (const sigset_t *mask), NEXT(sigsuspend)(mask))
WAIT_WITH_MASK(ppoll,
               (struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask),
               NEXT(ppoll)(fds, count, timeout, mask))
WAIT_WITH_MASK(__ppoll_chk,
               (struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                const sigset_t *mask, size_t size),
               NEXT(__ppoll_chk)(fds, count, timeout, mask, size))
WAIT_WITH_MASK(pselect,
               (int count, fd_set *reads, fd_set *writes, fd_set *errors,
                const struct timespec *timeout, const sigset_t *mask),
               NEXT(pselect)(count, reads, writes, errors, timeout, mask))
WAIT_WITH_MASK(epoll_pwait,
               (int fd, struct epoll_event *events, int count, int timeout, const sigset_t *mask),
               NEXT(epoll_pwait)(fd, events, count, timeout, mask))
WAIT_WITH_MASK(epoll_pwait2,
               (int fd, struct epoll_event *events, int count, const struct timespec *timeout,
                const sigset_t *mask),
               next_epoll_pwait2(fd, events, count, timeout, mask))
// clang-format on

/* What sigpause() compiles to. */
_export_ int __xpg_sigpause(int number) {
    sigset_t mask;
    if (sigprocmask(SIG_BLOCK, NULL, &mask) < 0 || sigdelset(&mask, number) < 0)
        return -1;
    return sigsuspend(&mask);
}

_export_ int sigpending(sigset_t *set) {
    int r = NEXT(sigpending)(set);
    if (r < 0 || !(sigset_bits(set) & PROF) || !process.active || parking_is_parked())
        return r;
    parking_drop_ticks();
    return NEXT(sigpending)(set);
}

/* A tick can be pending only as the wait starts, so starting again does not stretch the timeout. */
_export_ int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout) {
    siginfo_t own_info;
    siginfo_t *received = info ?: &own_info;
    int r;
    do
        r = NEXT(sigtimedwait)(set, received, timeout);
    while (r == SIGPROF && sample_signal_is_ours(received));
    if (r == SIGPROF && process.active && parking_is_parked())
        masks_refresh();
    return r;
}

_export_ int sigwaitinfo(const sigset_t *set, siginfo_t *info) {
    return sigtimedwait(set, info, NULL);
}

_export_ int sigwait(const sigset_t *set, int *signal) {
    KEEP_ERRNO;
    int r = TEMP_FAILURE_RETRY(sigtimedwait(set, NULL, NULL));
    if (r < 0)
        return errno;
    *signal = r;
    return 0;
}
