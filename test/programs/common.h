/* What the test programs share, in C and C++. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* A function that keeps its own frame and its own name in an optimised build. */
#ifdef __clang__
#define FRAME __attribute__((noinline, disable_tail_calls))
#else
#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the program with a status that no test expects. */
#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", __FILE__, __LINE__, #condition,      \
                    errno);                                                                        \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)

/* The library's own calls skip a program's wrappers of libc's functions, unless the program looks
 * like a sanitizer. This makes it look so, for wrappers that time an act by those calls. */
#define SEES_THE_LIBRARYS_CALLS int __sanitizer_get_ownership

/* Hides a pointer from the optimiser, which would otherwise remove a malloc and its free. */
static inline void *escape(void *pointer) {
    __asm__ volatile("" : "+r"(pointer) : : "memory");
    return pointer;
}

static inline double seconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* A macro, so that the time is the caller's own and no inline frame is on top of it. */
#define SPIN(rounds)                                                                               \
    for (long spin_left = (rounds); spin_left > 0; spin_left--)                                    \
    __asm__ volatile("")

/* Uses this much of the thread's CPU time, however busy the machine is. */
#define BURN(seconds)                                                                              \
    for (double burn_end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + (seconds);                        \
         seconds_of(CLOCK_THREAD_CPUTIME_ID) < burn_end;)                                          \
    SPIN(100000)

static inline pthread_t start_thread(void *(*function)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, argument) == 0);
    return thread;
}

static inline void *join_thread(pthread_t thread) {
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

/* One of the behaviours that a program offers. */
struct behaviour {
    const char *name;
    void (*run)(void);
};

static inline void run_behaviour(const struct behaviour *table, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++) {
        if (name && strcmp(table[i].name, name) == 0) {
            table[i].run();
            return;
        }
    }
    fprintf(stderr, "no such behaviour: %s\n", name ? name : "(none given)");
    exit(2);
}
