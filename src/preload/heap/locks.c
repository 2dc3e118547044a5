#include "preload/heap/locks.h"

#include <pthread.h>

#include "base/lock.h"

static THREAD_LOCAL volatile unsigned held;
static THREAD_LOCAL bool is_ours;

static futex_t stops;          /* forks that want our threads to stand still */
static futex_t running;        /* our threads that hold a lock, and wait for none */
static atomic_uint unfinished; /* our threads that hold a lock, and wait for another */
static bool abandoned;

static void stop_running(void) {
    if (--running == 0 && stops > 0)
        futex_wake(&running);
}

static void start_running(void) {
    for (running++; stops > 0; running++) {
        stop_running();
        futex_await(&stops, 0, NEVER);
    }
}

static void count_up(void) {
    if (++held == 1 && is_ours)
        start_running();
}

static void count_down(void) {
    if (--held == 0 && is_ours)
        stop_running();
}

int jemalloc_calls_mutex_trylock(pthread_mutex_t *mutex) {
    count_up();
    int r = pthread_mutex_trylock(mutex);
    if (r != 0)
        count_down();
    return r;
}

int jemalloc_calls_mutex_lock(pthread_mutex_t *mutex) {
    count_up();
    if (!is_ours)
        return pthread_mutex_lock(mutex);
    if (pthread_mutex_trylock(mutex) == 0)
        return 0;
    unfinished += held > 1;
    stop_running();
    int r = pthread_mutex_lock(mutex);
    start_running();
    unfinished -= held > 1;
    return r;
}

int jemalloc_calls_mutex_unlock(pthread_mutex_t *mutex) {
    int r = pthread_mutex_unlock(mutex);
    count_down();
    return r;
}

bool locks_are_held_here(void) {
    return held > 0;
}

void locks_note_own_thread(void) {
    is_ours = true;
}

void locks_stop_own_threads(void) {
    stops++;
    futex_await(&running, 0, NEVER);
}

void locks_resume_own_threads(void) {
    if (stops > 0 && --stops == 0)
        futex_wake(&stops);
}

void locks_after_fork(bool were_all_taken) {
    if (were_all_taken)
        held = 0;
    abandoned = !were_all_taken && unfinished > 0;
    stops = 0;
    running = 0;
    unfinished = 0;
}

bool locks_were_abandoned(void) {
    return abandoned;
}
