/* What the programs that copy themselves share. */
#pragma once

#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common.h"

#define STATUS 7

static inline void expect_status(long child) {
    int status;
    CHECK(child > 0 && waitpid((pid_t)child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == STATUS);
}

/* exit() is not for handlers either, but many call it. */
static inline void allocate_and_exit(int number) {
    (void)number;
    exit(escape(malloc(500000)) ? STATUS : 1);
}

/* The signal mostly arrives before the child has run at all. */
static inline void stop_new_children(long (*copy)(void), void (*handler)(int)) {
    signal(SIGTERM, handler);
    for (int round = 0; round < 100; round++) {
        long child = copy();
        if (child == 0)
            for (;;)
                pause();
        CHECK(child > 0 && kill((pid_t)child, SIGTERM) == 0);
        expect_status(child);
    }
}

static inline long by_system_call(void) {
    return syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static inline long by_fork(void) {
    return fork();
}

static inline void signal_after_fork(void) {
    stop_new_children(by_fork, allocate_and_exit);
}

static inline void *fork_and_wait(void *unused) {
    pid_t child = fork();
    if (child == 0)
        _exit(STATUS);
    expect_status(child);
    return unused;
}

/* Waits for a line of input first. */
static inline int run_and_print_mask(const struct behaviour *table, size_t count, int argc,
                                     char **argv) {
    sigset_t mask;
    CHECK(argc == 2 && getchar() == '\n');
    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR1);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    run_behaviour(table, count, argv[1]);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    printf("the mask: %lx\n", mask.__val[0]);
    return 0;
}
