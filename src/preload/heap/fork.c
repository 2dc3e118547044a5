#include "preload/heap/fork.h"

#include <pthread.h>

#include "base/lock.h"
#include "preload/heap/builtin_start.h"
#include "preload/heap/large_cache.h"
#include "preload/heap/locks.h"

/* How a fork keeps other threads out of jemalloc. */
enum way {
    WAY_UNSTARTED,   /* it has not started, and may not meanwhile */
    WAY_ALONE,       /* there are none that allocate */
    WAY_ALL_LOCKS,   /* jemalloc's own handlers */
    WAY_INTERRUPTED, /* the caller holds locks already, so only our threads can be stopped */
};

#define NESTED_FORKS_MAX 8

static struct { void (*prepare)(void), (*parent)(void), (*child)(void); } jemalloc;

static bool is_registered, profiler_is_in_use;

/* A lock that knows its owner, since a signal handler may want it again at any moment. */
static _Atomic pthread_t excluder;

static bool (*process_is_alone)(void);
static atomic_bool ours_allocate;
static futex_t forking_unlocked;

/* A signal handler may fork while its thread is forking. */
static THREAD_LOCAL volatile uint8_t depth;
static THREAD_LOCAL volatile struct forking {
    uint8_t way;
    bool has_excluded;
} forks[NESTED_FORKS_MAX];

void heap_fork_init(bool (*is_alone)(void)) {
    process_is_alone = is_alone;
}

bool heap_fork_try_exclude(void) {
    pthread_t none = 0;
    return atomic_compare_exchange_strong(&excluder, &none, pthread_self());
}

bool heap_fork_exclude(void) {
    while (!heap_fork_try_exclude()) {
        if (excluder == pthread_self())
            return false;
        sleep_ns(50 * NS_PER_US);
    }
    return true;
}

void heap_fork_admit(const bool *was_taken) {
    if (*was_taken)
        excluder = 0;
}

void heap_fork_note_profiler(void) {
    EXCLUDE_FORKS;
    profiler_is_in_use = true;
}

void heap_fork_note_own_thread(void) {
    locks_note_own_thread();
    ours_allocate = true;
    futex_await(&forking_unlocked, 0, NEVER);
}

bool heap_fork_interrupted_malloc(void) {
    return locks_are_held_here();
}

/* Four in five of the locks are the profiler's, and nobody takes those until it is first used. The
 * linker leads jemalloc's calls of these four parts of its handlers through here. */
#define UNLESS_PROFILER_RESTS(function)                                                            \
    __attribute__((weak)) void __real_##function(void *state);                                     \
    void __wrap_##function(void *state) {                                                          \
        if (profiler_is_in_use)                                                                    \
            __real_##function(state);                                                              \
    }
UNLESS_PROFILER_RESTS(je_prof_prefork0)
UNLESS_PROFILER_RESTS(je_prof_prefork1)
UNLESS_PROFILER_RESTS(je_prof_postfork_parent)
UNLESS_PROFILER_RESTS(je_prof_postfork_child)

static void release_own_threads(void) {
    if (atomic_exchange(&forking_unlocked, 0) != 0 && ours_allocate)
        futex_wake(&forking_unlocked);
}

static enum way choose_way(void) {
    if (locks_are_held_here())
        return WAY_INTERRUPTED;
    if (builtin_direct_limit == 0)
        return WAY_UNSTARTED;
    if (ours_allocate || !process_is_alone || !process_is_alone())
        return WAY_ALL_LOCKS;
    forking_unlocked = 1;
    if (!ours_allocate)
        return WAY_ALONE;
    release_own_threads();
    return WAY_ALL_LOCKS;
}

static void prepare(void) {
    bool has_excluded = !locks_are_held_here() && heap_fork_exclude();
    enum way way = choose_way();
    forks[depth++ % NESTED_FORKS_MAX] = (struct forking){way, has_excluded};
    if (way == WAY_ALL_LOCKS)
        jemalloc.prepare();
    else if (way == WAY_INTERRUPTED)
        locks_stop_own_threads();
}

static struct forking finish(void) {
    struct forking forking = forks[(uint8_t)(depth - 1) % NESTED_FORKS_MAX];
    depth--;
    return forking;
}

static void in_parent(void) {
    struct forking forking = finish();
    if (forking.way == WAY_ALL_LOCKS)
        jemalloc.parent();
    else if (forking.way == WAY_INTERRUPTED)
        locks_resume_own_threads();
    else
        release_own_threads();
    heap_fork_admit(&forking.has_excluded);
}

static void in_child(void) {
    struct forking forking = finish();
    /* It makes every lock anew, whoever held it, and forgets the threads that are gone. */
    if (forking.way == WAY_ALL_LOCKS || forking.way == WAY_INTERRUPTED)
        jemalloc.child();
    if (forking.has_excluded || excluder != pthread_self())
        excluder = 0;
    locks_after_fork(forking.way == WAY_ALL_LOCKS);
    large_cache_after_fork();
    ours_allocate = false;
    forking_unlocked = 0;
}

int jemalloc_calls_atfork(void (*before)(void), void (*parent)(void), void (*child)(void)) {
    jemalloc.prepare = before;
    jemalloc.parent = parent;
    jemalloc.child = child;
    return 0;
}

void heap_fork_register(void) {
    is_registered = true;
    pthread_atfork(prepare, in_parent, in_child);
}

void heap_fork_before_raw(void) {
    if (is_registered)
        prepare();
}

void heap_fork_after_raw(bool is_child) {
    if (is_registered)
        (is_child ? in_child : in_parent)();
}
