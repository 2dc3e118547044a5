/* A program with one thread may copy itself by the bare system call, and allocate in the child.
 * This one does so each time that another thread, which can only be the profiler's, is first to
 * release a lock. usage: raw_clone new|busy. At the end of its input, it prints how many children
 * ran. */
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

static atomic_bool is_watching, is_other_waiting;

int pthread_mutex_unlock(pthread_mutex_t *mutex) {
    static int (*unlock)(pthread_mutex_t *);
    static pthread_mutex_t *seen[4096];
    if (is_watching && gettid() != getpid()) {
        size_t i = 0;
        while (i < COUNT(seen) - 1 && seen[i] && seen[i] != mutex)
            i++;
        is_other_waiting = seen[i] != mutex;
        seen[i] = mutex;
        while (is_other_waiting && is_watching)
            usleep(100);
    }
    unlock = unlock ?: dlsym(RTLD_NEXT, "pthread_mutex_unlock");
    return unlock(mutex);
}

static void allocate_every_size(void) {
    for (size_t size = 1; size < 1 << 21; size += size / 8 + 1)
        for (size_t i = 0; i < (size < 4096 ? 50 : 1); i++)
            CHECK(escape(malloc(size)));
}

static void run_child(void) {
    long child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0) {
        alarm(10);
        allocate_every_size();
        _exit(0);
    }
    int status;
    CHECK(child > 0 && waitpid((pid_t)child, &status, 0) == child);
    CHECK(status == 0);
}

int main(int argc, char **argv) {
    int children = 0;
    if (argc > 1 && strcmp(argv[1], "busy") == 0)
        allocate_every_size();
    is_watching = true;
    CHECK(write(STDOUT_FILENO, "ready\n", 6) == 6);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 1) <= 0)
        if (is_other_waiting) {
            run_child();
            children++;
            is_other_waiting = false;
        }
    is_watching = false;
    run_child();
    printf("%d\n", children + 1);
    return 0;
}
