/* The frame of every awkward program, for test/e2e/test_awkward.py:
 *
 *   1. wait for a line on stdin, so that the captures can start
 *   2. run the behaviour that the first argument names; its output is always the same
 *   3. print "done", then keep memory and use the CPU under known names until stdin ends */
#pragma once

#include "../common.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

#define FOR_SECONDS(seconds)                                                                       \
    for (double loop_end = seconds_of(CLOCK_MONOTONIC) + (seconds);                                \
         seconds_of(CLOCK_MONOTONIC) < loop_end;)

/* The program's arguments, for the behaviours that take more. */
static char **arguments;

static inline void on_threads(size_t count, void *(*function)(void *)) {
    pthread_t threads[16];
    CHECK(count <= COUNT(threads));
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(function, NULL);
    for (size_t i = 0; i < count; i++)
        join_thread(threads[i]);
}

/* A millisecond of CPU time, and enough allocation for some heap samples. */
static inline void work(void) {
    for (int i = 0; i < 16; i++)
        free(escape(malloc(1 << 16)));
    BURN(0.001);
}

static inline void *work_a_while(void *unused) {
    FOR_SECONDS(0.6) {
        work();
    }
    return unused;
}

static inline pid_t must_fork(void) {
    fflush(NULL);
    pid_t child = fork();
    CHECK(child >= 0);
    return child;
}

static inline int status_of(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

FRAME static void keep_afterwards(void) {
    CHECK(escape(malloc(32 << 20)));
}

FRAME static void burn_afterwards(void) {
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    while (poll(&input, 1, 0) <= 0)
        BURN(0.01);
}

static inline int awkward_main(const struct behaviour *table, size_t count, char **argv) {
    arguments = argv;
    for (char byte = 0; byte != '\n';)
        CHECK(read(STDIN_FILENO, &byte, 1) == 1);
    run_behaviour(table, count, argv[1]);
    keep_afterwards();
    puts("done");
    fflush(stdout);
    burn_afterwards();
    return 0;
}

/* Defines main, given {"name", function} pairs. */
#define AWKWARD_MAIN(...)                                                                          \
    int main(int argc, char **argv) {                                                              \
        static const struct behaviour table[] = {__VA_ARGS__};                                     \
        (void)argc;                                                                                \
        return awkward_main(table, COUNT(table), argv);                                            \
    }
