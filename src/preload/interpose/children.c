#include "preload/interpose/children.h"

#include "base/dynsym.h"
#include "base/tasks.h"
#include "preload/heap/fork.h"
#include "preload/interpose/after_fork.h"
#include "preload/interpose/bare_fork.h"
#include "preload/interpose/bootstrap.h"
#include "preload/interpose/fork_signals.h"
#include "preload/interpose/program_threads.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/interrupted.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/service/evidence.h"
#include "preload/service/service.h"
#include "preload/service/shortage.h"

static bool has_no_other_thread(void) {
    struct own_thread_info own[OWN_THREADS_MAX];
    if (!process.active || program_threads_are_many())
        return false;
    /* The list has a lock, which a handler that forks would want too. */
    uint64_t mask = signals_block(EVERY_SIGNAL);
    size_t own_count = own_threads_list(own);
    signals_restore(mask);
    return tasks_count() == 1 + (long)own_count;
}

static void in_child(void) {
    after_fork_in_child();
    fork_signals_release();
}

/* After the allocator has registered its handlers, so that ours run outside them. */
void children_init(void) {
    heap_fork_init(has_no_other_thread);
    fork_signals_start();
    pthread_atfork(fork_signals_hold, fork_signals_release, in_child);
}

/* What pthread_atfork() calls. Other libraries' handlers allocate and start threads, so they must
 * run outside jemalloc's and ours, which therefore register first. An allocator that registers as
 * it starts is in no state to be asked anything. */
_export_ int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void),
                               void *object) {
    struct dl_find_object found;
    if (_dl_find_object(prepare ?: child, &found) != 0 ||
        !dynsym_find(found.dlfo_link_map, "malloc"))
        bootstrap();
    int r = NEXT(__register_atfork)(prepare, parent, child, object);
    if (r == 0)
        bare_fork_add_handlers(prepare, parent, child);
    return r;
}

/* What the forking thread knew beforehand. */
struct forking {
    bool active, in_loader_callback, may_allocate;
    bool has_paused, child_may_start_thread;
};

/* It is known by refusing this. Some of its builds abort if a child starts a thread, when the
 * parent had more than one. */
static bool runs_under_qemu(void) {
    return sys_call(SYS_prctl, PR_GET_SECCOMP) == -EINVAL;
}

/* This and finish_fork() are not fork handlers. An allocator that registered its handlers after
 * ours would hold its locks while they run, and they wait for threads that may allocate. */
static struct forking before_fork(void) {
    if (!process.active)
        return (struct forking){0};
    struct forking forking = {.active = true,
                              .in_loader_callback = loader_list_is_mine(),
                              .may_allocate = !interrupted_at_bad_moment(),
                              .child_may_start_thread = true};
    if (runs_under_qemu()) {
        forking.child_may_start_thread = forking.may_allocate && !program_threads_may_be_many();
        forking.has_paused = forking.child_may_start_thread && service_pause_briefly();
    }
    unsigned lent = loader_list_lend();
    gate_close();
    loader_list_reclaim(lent);
    return forking;
}

static void finish_fork(struct forking forking, bool in_child) {
    if (!forking.active)
        return;
    gate_open();
    if (forking.has_paused)
        service_resume(true);
    if (!in_child) {
        service_catch_up();
        return;
    }
    if (forking.in_loader_callback)
        loader_list_inherit();
    /* If the gate did not close, the child may have a lock that nobody will release. */
    if (gate_is_quiet() && process.settings.children && process_is_ours() &&
        forking.child_may_start_thread && !heap_fork_interrupted_malloc())
        service_start_in_child(forking.may_allocate);
}

static bool is_worth_another_try(pid_t result, struct shortage *shortage) {
    return result < 0 && errno == EAGAIN && shortage_make_room(shortage);
}

_export_ _realigns_ pid_t fork(void) {
    struct shortage shortage = {0};
    pid_t pid;
    do {
        struct forking forking = before_fork();
        bool is_bare = forking.active && bare_fork_is_needed();
        forking.may_allocate &= !is_bare;
        pid = is_bare ? bare_fork() : NEXT(fork)();
        finish_fork(forking, pid == 0);
    } while (is_worth_another_try(pid, &shortage));
    return pid;
}

_export_ int forkpty(int *master, char *name, const struct termios *terminal,
                     const struct winsize *window) {
    struct shortage shortage = {0};
    pid_t pid;
    do {
        struct forking forking = before_fork();
        pid = NEXT(forkpty)(master, name, terminal, window);
        finish_fork(forking, pid == 0);
    } while (is_worth_another_try(pid, &shortage));
    return pid;
}

_export_ int daemon(int keep_folder, int keep_descriptors) {
    service_flush(true);
    pid_t parent = process.pid;
    struct shortage shortage = {0};
    int r;
    do {
        struct forking forking = before_fork();
        r = NEXT(daemon)(keep_folder, keep_descriptors);
        finish_fork(forking, process.pid != parent);
    } while (is_worth_another_try(r, &shortage));
    if (r < 0)
        evidence_come_back();
    return r;
}

_export_ void _exit(int status) {
    service_flush(true);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

_export_ void _Exit(int status) {
    service_flush(true);
    NEXT(_Exit)(status);
    __builtin_unreachable();
}

__attribute__((destructor)) static void on_exit_call(void) {
    KEEP_ERRNO;
    service_flush(true);
}

/* quick_exit() runs no destructor, and ends in libc's own _exit(). */
__attribute__((constructor)) static void follow_quick_exit(void) {
    bootstrap();
    if (process.wanted)
        at_quick_exit(on_exit_call);
}
