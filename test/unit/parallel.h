/* Work on several threads at once. cmocka's assertions are for the main thread alone. */
#pragma once

#include <pthread.h>

#include "unit.h"

#define THREAD_COUNT 4

/* Each thread's argument is its number. */
static inline void start_threads(void *(*run)(void *), pthread_t threads[THREAD_COUNT]) {
    for (uintptr_t i = 0; i < THREAD_COUNT; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, run, (void *)i), 0);
}

/* A thread returns NULL, or a sentence that fails the test. */
static inline void join_threads(const pthread_t threads[THREAD_COUNT]) {
    void *failure = NULL, *result;
    for (size_t i = 0; i < THREAD_COUNT; i++) {
        pthread_join(threads[i], &result);
        failure = failure ?: result;
    }
    if (failure)
        fail_msg("%s", (const char *)failure);
}

static inline void run_threads(void *(*run)(void *)) {
    pthread_t threads[THREAD_COUNT];
    start_threads(run, threads);
    join_threads(threads);
}
