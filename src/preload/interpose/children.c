#include "preload/interpose/children.h"

#include "base/dynsym.h"
#include "base/tasks.h"
#include "preload/heap/fork.h"
#include "preload/interpose/after_fork.h"
#include "preload/interpose/bootstrap.h"
#include "preload/interpose/program_threads.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/service/service.h"

static bool has_no_other_thread(void) {
    struct own_thread_info own[OWN_THREADS_MAX];
    if (!process.active || program_threads_are_many())
        return false;
    size_t own_count = own_threads_list(own);
    return tasks_count() == 1 + (long)own_count;
}

void children_init(void) {
    heap_fork_init(has_no_other_thread);
    pthread_atfork(NULL, NULL, after_fork_in_child);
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
    return NEXT(__register_atfork)(prepare, parent, child, object);
}

/* This and finish_fork() are not fork handlers. An allocator that registered its handlers after
 * ours would hold its locks while they run, and they wait for threads that may allocate. */
static bool before_fork(void) {
    return process.active && gate_close();
}

static void finish_fork(bool was_active, bool quiet, bool in_child) {
    if (was_active && !in_child)
        gate_open();
    /* If the gate did not close, the child may have a lock that nobody will release. */
    else if (was_active && quiet && process.settings.children && process_is_ours())
        service_start(false);
}

_export_ pid_t fork(void) {
    bool active = process.active, quiet = before_fork();
    pid_t pid = NEXT(fork)();
    finish_fork(active, quiet, pid == 0);
    return pid;
}

_export_ int forkpty(int *master, char *name, const struct termios *terminal,
                     const struct winsize *window) {
    bool active = process.active, quiet = before_fork();
    pid_t pid = NEXT(forkpty)(master, name, terminal, window);
    finish_fork(active, quiet, pid == 0);
    return pid;
}

_export_ int daemon(int keep_folder, int keep_descriptors) {
    service_flush(true);
    pid_t parent = process.pid;
    bool active = process.active, quiet = before_fork();
    int r = NEXT(daemon)(keep_folder, keep_descriptors);
    finish_fork(active, quiet, process.pid != parent);
    return r;
}

_export_ void _exit(int status) {
    service_flush(true);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

_export_ void _Exit(int status) {
    _exit(status);
}

__attribute__((destructor)) static void on_exit_call(void) {
    KEEP_ERRNO;
    service_flush(true);
}
