#include "preload/heap/fork.h"

#include <pthread.h>

#include "base/lock.h"
#include "preload/heap/large_cache.h"
#include "preload/heap/locks.h"

/* How a fork keeps other threads out of jemalloc. */
enum way {
    WAY_ALONE,       /* there are none that allocate */
    WAY_ALL_LOCKS,   /* jemalloc's own handlers */
    WAY_INTERRUPTED, /* the caller holds locks already, so only our threads can be stopped */
};

#define NESTED_FORKS_MAX 8

static struct { void (*prepare)(void), (*parent)(void), (*child)(void); } jemalloc;

static bool (*process_is_alone)(void);
static atomic_bool ours_allocate;
static futex_t forking_unlocked;

/* A signal handler may fork while its thread is forking. */
static THREAD_LOCAL volatile uint8_t ways[NESTED_FORKS_MAX], depth;

void heap_fork_init(bool (*is_alone)(void)) {
    process_is_alone = is_alone;
}

void heap_fork_note_own_thread(void) {
    locks_note_own_thread();
    ours_allocate = true;
    futex_await(&forking_unlocked, 0, NEVER);
}

bool heap_fork_interrupted_malloc(void) {
    return locks_are_held_here();
}

static void release_own_threads(void) {
    if (atomic_exchange(&forking_unlocked, 0) != 0 && ours_allocate)
        futex_wake(&forking_unlocked);
}

static enum way choose_way(void) {
    if (locks_are_held_here())
        return WAY_INTERRUPTED;
    if (ours_allocate || !process_is_alone || !process_is_alone())
        return WAY_ALL_LOCKS;
    forking_unlocked = 1;
    if (!ours_allocate)
        return WAY_ALONE;
    release_own_threads();
    return WAY_ALL_LOCKS;
}

static void prepare(void) {
    enum way way = choose_way();
    ways[depth++ % NESTED_FORKS_MAX] = way;
    if (way == WAY_ALL_LOCKS)
        jemalloc.prepare();
    else if (way == WAY_INTERRUPTED)
        locks_stop_own_threads();
}

static enum way finish_way(void) {
    enum way way = ways[(uint8_t)(depth - 1) % NESTED_FORKS_MAX];
    depth--;
    return way;
}

static void in_parent(void) {
    enum way way = finish_way();
    if (way == WAY_ALL_LOCKS)
        jemalloc.parent();
    else if (way == WAY_INTERRUPTED)
        locks_resume_own_threads();
    else
        release_own_threads();
}

static void in_child(void) {
    enum way way = finish_way();
    /* It makes every lock anew, whoever held it, and forgets the threads that are gone. */
    if (way != WAY_ALONE)
        jemalloc.child();
    locks_after_fork(way == WAY_ALL_LOCKS);
    large_cache_after_fork();
    ours_allocate = false;
    forking_unlocked = 0;
}

int jemalloc_calls_atfork(void (*before)(void), void (*parent)(void), void (*child)(void)) {
    jemalloc.prepare = before;
    jemalloc.parent = parent;
    jemalloc.child = child;
    return pthread_atfork(prepare, in_parent, in_child);
}
