#include "preload/heap/locks.h"

#include <pthread.h>
#include <sys/mman.h>

#include "base/lock.h"
#include "base/pages.h"

/* Long enough for a thread that the child has started to finish with a lock. */
#define ORPHAN_WAIT (100 * NS_PER_MS)

static THREAD_LOCAL volatile unsigned held;
static THREAD_LOCAL bool is_ours;

static futex_t stops;          /* forks that want our threads to stand still */
static futex_t running;        /* our threads that hold a lock, and wait for none */
static atomic_uint unfinished; /* our threads that hold a lock, and wait for another */
static bool abandoned;

/* Any copy of the memory finds the flag false, but a child of vfork, which shares it, does not. */
static atomic_bool *_Atomic is_original;
static atomic_bool ours_may_hold;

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

bool locks_may_be_orphans(void) {
    return ours_may_hold && !*is_original;
}

/* Under the locks of the program's arenas our threads only read, so nothing is half changed. */
static int lock_or_take_over(pthread_mutex_t *mutex) {
    struct timespec deadline = timespec_from_ns(clock_ns(CLOCK_REALTIME) + ORPHAN_WAIT);
    if (pthread_mutex_timedlock(mutex, &deadline) == 0)
        return 0;
    pthread_mutex_init(mutex, NULL);
    return pthread_mutex_lock(mutex);
}

int jemalloc_calls_mutex_lock(pthread_mutex_t *mutex) {
    count_up();
    if (!is_ours)
        return locks_may_be_orphans() ? lock_or_take_over(mutex) : pthread_mutex_lock(mutex);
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

static void map_flag(void) {
    atomic_bool *page = pages_map(getpagesize()), *none = NULL;
    if (page && (sys_call(SYS_madvise, page, getpagesize(), MADV_WIPEONFORK) < 0 ||
                 !atomic_compare_exchange_strong(&is_original, &none, page)))
        pages_unmap(page, getpagesize());
}

void locks_note_own_thread(void) {
    is_ours = true;
    if (!is_original)
        map_flag();
    if (is_original) {
        *is_original = true;
        ours_may_hold = true;
    }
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
    ours_may_hold = false;
}

bool locks_were_abandoned(void) {
    return abandoned;
}
