#include "preload/heap/fork.h"

#include <pthread.h>

#include "base/lock.h"

static struct { void (*prepare)(void), (*parent)(void), (*child)(void); } jemalloc;

static bool (*process_is_alone)(void);
static atomic_bool ours_allocate;
static futex_t forking_unlocked;
static THREAD_LOCAL bool took_locks;

void heap_fork_init(bool (*is_alone)(void)) {
    process_is_alone = is_alone;
}

void heap_fork_note_own_thread(void) {
    ours_allocate = true;
    futex_await(&forking_unlocked, 0, NEVER);
}

static void release_own_threads(void) {
    if (atomic_exchange(&forking_unlocked, 0) != 0 && ours_allocate)
        futex_wake(&forking_unlocked);
}

static void prepare(void) {
    bool alone = !ours_allocate && process_is_alone && process_is_alone();
    if (alone)
        forking_unlocked = 1;
    took_locks = !alone || ours_allocate;
    if (took_locks) {
        release_own_threads();
        jemalloc.prepare();
    }
}

static void in_parent(void) {
    if (took_locks)
        jemalloc.parent();
    release_own_threads();
}

static void in_child(void) {
    if (took_locks)
        jemalloc.child();
    ours_allocate = false;
    forking_unlocked = 0;
}

int jemalloc_calls_atfork(void (*before)(void), void (*parent)(void), void (*child)(void)) {
    jemalloc.prepare = before;
    jemalloc.parent = parent;
    jemalloc.child = child;
    return pthread_atfork(prepare, in_parent, in_child);
}
