/* A program with one thread may copy itself without fork(), and then allocate and use the loader in
 * the child. This one does so whenever another thread, which can only be the profiler's, holds a
 * lock for the first time. At the end of its input, it prints how many children ran.
 *
 * usage: raw_clone new|busy syscall|clone3|clone|_Fork */
#include <dlfcn.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

SEES_THE_LIBRARYS_CALLS;

static atomic_bool is_watching, is_other_waiting;

/* Until the copy is made, or for a while if making it waits for this lock. */
static void hold_on(void) {
    is_other_waiting = true;
    for (int naps = 0; naps < 20 && is_other_waiting; naps++)
        usleep(200);
}

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    static int (*unlock)(pthread_mutex_t *);
    static pthread_mutex_t *seen[4096];
    if (is_watching && gettid() != getpid()) {
        size_t i = 0;
        while (i < COUNT(seen) - 1 && seen[i] && seen[i] != mutex)
            i++;
        if (seen[i] != mutex)
            hold_on();
        seen[i] = mutex;
    }
    unlock = unlock ?: dlsym(RTLD_NEXT, "pthread_mutex_unlock");
    return unlock(mutex);
}

static void allocate_every_size(void) {
    for (size_t size = 1; size < 1 << 21; size += size / 8 + 1)
        for (size_t i = 0; i < (size < 4096 ? 50 : 1); i++)
            CHECK(escape(malloc(size)));
}

static int be_child(void *status) {
    alarm(10);
    allocate_every_size();
    CHECK(dlsym(RTLD_DEFAULT, "puts"));
    _exit(*(int *)status);
}

static long make_child(const char *way) {
    static _Alignas(16) char stack[1 << 18];
    int status = 0;
    if (strcmp(way, "clone") == 0)
        return clone(be_child, stack + sizeof stack, SIGCHLD, &status);
    uint64_t arguments[8] = {[4] = SIGCHLD};
    long child = strcmp(way, "_Fork") == 0    ? _Fork()
                 : strcmp(way, "clone3") == 0 ? syscall(SYS_clone3, arguments, sizeof arguments)
                                              : -1;
    /* Sandboxes refuse clone3, and programs then fall back in the same way. */
    if (child < 0)
        child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    return child == 0 ? be_child(&status) : child;
}

static void run_child(const char *way) {
    long child = make_child(way);
    is_other_waiting = false;
    int status;
    CHECK(child > 0 && waitpid((pid_t)child, &status, 0) == child);
    CHECK(status == 0);
}

int main(int argc, char **argv) {
    int children = 0;
    CHECK(argc == 3);
    if (strcmp(argv[1], "busy") == 0)
        allocate_every_size();
    is_watching = true;
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1) <= 0)
        if (is_other_waiting) {
            run_child(argv[2]);
            children++;
        }
    is_watching = false;
    run_child(argv[2]);
    printf("%d\n", children + 1);
    return 0;
}
