#include "preload/interpose/raw_fork.h"

#include <stdarg.h>

#include "preload/heap/fork.h"
#include "preload/interpose/fork_signals.h"
#include "preload/interpose/program_threads.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"

/* How clone3()'s structure begins. */
struct clone_arguments {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack;
};

/* With CLONE_VFORK, we would hold the locks and the signals for as long as the child likes. */
static bool is_plain_copy(uint64_t flags) {
    return !(flags & (CLONE_VM | CLONE_VFORK | CLONE_SETTLS)) && !program_threads_are_many() &&
           process_is_ours();
}

/* finish() must follow, in both processes. */
static _realigns_ void begin(void) {
    KEEP_ERRNO;
    fork_signals_hold();
    unsigned lent = loader_list_lend();
    gate_close();
    loader_list_reclaim(lent);
    heap_fork_before_raw();
}

static _realigns_ void finish(bool in_child) {
    KEEP_ERRNO;
    heap_fork_after_raw(in_child);
    gate_open();
    fork_signals_release();
}

/* A child that is given a stack has none of our frames to finish in. */
bool raw_fork_wants(long number, long first, long second) {
    if (number == SYS_clone)
        return second == 0 && is_plain_copy(first);
    if (number != SYS_clone3)
        return is_plain_copy(0);
    const struct clone_arguments *arguments = (const struct clone_arguments *)first;
    return is_plain_copy(0) && memory_is_readable(first) &&
           memory_is_readable((uintptr_t)&arguments->stack) && arguments->stack == 0 &&
           is_plain_copy(arguments->flags);
}

long raw_fork_system_call(long number, long a0, long a1, long a2, long a3, long a4) {
    begin();
    long r = NEXT(syscall)(number, a0, a1, a2, a3, a4);
    finish(r == 0);
    return r;
}

_export_ pid_t _Fork(void) {
    if (!is_plain_copy(0))
        return NEXT(_Fork)();
    begin();
    pid_t pid = NEXT(_Fork)();
    finish(pid == 0);
    return pid;
}

/* Not on the stack: the child's may be a few bytes of the caller's frame, and run into ours. */
static THREAD_LOCAL struct child {
    int (*function)(void *);
    void *argument;
} next_child;

static int enter_child(void *unused) {
    (void)unused;
    struct child child = next_child;
    finish(true);
    return child.function(child.argument);
}

_export_ int clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    va_list list;
    va_start(list, argument);
    pid_t *parent_tid = va_arg(list, pid_t *);
    void *tls = va_arg(list, void *);
    pid_t *child_tid = va_arg(list, pid_t *);
    va_end(list);
    if (!function || !is_plain_copy((unsigned)flags))
        return NEXT(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
    struct child interrupted = next_child; /* we may be in a signal handler */
    begin();
    next_child = (struct child){function, argument};
    int r = NEXT(clone)(enter_child, stack, flags, NULL, parent_tid, tls, child_tid);
    next_child = interrupted;
    finish(false);
    return r;
}
