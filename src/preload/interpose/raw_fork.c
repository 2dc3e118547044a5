#include "preload/interpose/raw_fork.h"

#include <stdarg.h>

#include "preload/heap/fork.h"
#include "preload/interpose/program_threads.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"

/* How clone3()'s structure begins. */
struct clone_arguments {
    uint64_t flags;
};

/* Returns whether finish() must follow, in both processes. */
static bool begin(uint64_t flags) {
    if ((flags & (CLONE_VM | CLONE_SETTLS)) || program_threads_are_many() || !process_is_ours())
        return false;
    KEEP_ERRNO;
    unsigned lent = loader_list_lend();
    gate_close();
    loader_list_reclaim(lent);
    heap_fork_before_raw();
    return true;
}

static void finish(bool in_child) {
    KEEP_ERRNO;
    heap_fork_after_raw(in_child);
    gate_open();
}

static uint64_t flags_of(long number, long first) {
    if (number != SYS_clone3)
        return number == SYS_clone ? (uint64_t)first : 0;
    bool is_there = process.active && memory_is_readable(first);
    return is_there ? ((const struct clone_arguments *)first)->flags : CLONE_VM;
}

long raw_fork_system_call(long number, const long *a) {
    bool has_begun = begin(flags_of(number, a[0]));
    long r = NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    if (has_begun)
        finish(r == 0);
    return r;
}

_export_ pid_t _Fork(void) {
    bool has_begun = begin(0);
    pid_t pid = NEXT(_Fork)();
    if (has_begun)
        finish(pid == 0);
    return pid;
}

struct child {
    int (*function)(void *);
    void *argument;
};

static int enter_child(void *context) {
    const struct child *child = context;
    finish(true);
    return child->function(child->argument);
}

_export_ int clone(int (*function)(void *), void *stack, int flags, void *argument, ...) {
    va_list list;
    va_start(list, argument);
    pid_t *parent_tid = va_arg(list, pid_t *);
    void *tls = va_arg(list, void *);
    pid_t *child_tid = va_arg(list, pid_t *);
    va_end(list);
    if (!function || !begin((unsigned)flags))
        return NEXT(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
    struct child child = {function, argument};
    int r = NEXT(clone)(enter_child, stack, flags, &child, parent_tid, tls, child_tid);
    finish(false);
    return r;
}
