#include "preload/runtime/loader_locks.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/dynsym.h"
#include "base/glibc_locks.h"
#include "base/sys.h"

static pthread_mutex_t *main_lock, *list_lock;

static bool is_recursive(const pthread_mutex_t *lock) {
    return lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE_NP;
}

static bool is_held_by(const pthread_mutex_t *lock, pid_t tid) {
    return lock->__data.__owner == tid && lock->__data.__count > 0 && is_recursive(lock);
}

/* The list's lock is the one that we hold in here. The main lock is the member before it. */
static int find_held_lock(struct dl_phdr_info *info, size_t info_size, void *unused) {
    (void)info, (void)info_size, (void)unused;
    const struct link_map *loader = dynsym_definer(dynsym_program(), "_rtld_global");
    if (!loader)
        return 1;
    const Elf64_Sym *state = dynsym_find(loader, "_rtld_global");
    uintptr_t start = loader->l_addr + state->st_value, size = sizeof(pthread_mutex_t);
    pid_t tid = sys_gettid();
    for (uintptr_t at = size; at + size <= state->st_size; at += _Alignof(pthread_mutex_t)) {
        pthread_mutex_t *lock = (pthread_mutex_t *)(start + at);
        if (is_held_by(lock, tid) && is_recursive(lock - 1)) {
            list_lock = lock;
            main_lock = lock - 1;
        }
    }
    return 1;
}

void loader_locks_find(void) {
    dl_iterate_phdr(find_held_lock, NULL);
    if (loader_list_is_mine())
        main_lock = list_lock = NULL;
}

bool loader_locks_try(void) {
    if (!list_lock)
        return true;
    if (pthread_mutex_trylock(main_lock) != 0)
        return false;
    if (pthread_mutex_trylock(list_lock) == 0)
        return true;
    pthread_mutex_unlock(main_lock);
    return false;
}

void loader_locks_release(void) {
    if (!list_lock)
        return;
    pthread_mutex_unlock(list_lock);
    pthread_mutex_unlock(main_lock);
}

bool loader_list_try(void) {
    return !list_lock || pthread_mutex_trylock(list_lock) == 0;
}

void loader_list_release(void) {
    if (list_lock)
        pthread_mutex_unlock(list_lock);
}

bool loader_list_is_mine(void) {
    return list_lock && list_lock->__data.__owner != 0 && is_held_by(list_lock, sys_gettid());
}

bool loader_list_is_stuck(void) {
    pid_t owner = list_lock ? READ_FIELD(list_lock, __owner) : 0;
    /* A thread that has ended since we looked has also let go. */
    return owner != 0 && !thread_exists(owner) && READ_FIELD(list_lock, __owner) == owner;
}

unsigned loader_list_lend(void) {
    /* Whoever changes the list needs the main lock first. */
    if (!loader_list_is_mine() || pthread_mutex_trylock(main_lock) != 0)
        return 0;
    unsigned depth = list_lock->__data.__count;
    for (unsigned i = 0; i < depth; i++)
        pthread_mutex_unlock(list_lock);
    return depth;
}

void loader_list_reclaim(unsigned depth) {
    if (depth == 0)
        return;
    /* Another thread may have begun a callback meanwhile, which could last for ever. */
    struct timespec deadline = timespec_from_ns(clock_ns(CLOCK_REALTIME) + 2 * NS_PER_S);
    for (unsigned i = 0; i < depth; i++)
        pthread_mutex_timedlock(list_lock, &deadline);
    pthread_mutex_unlock(main_lock);
}

void loader_list_inherit(void) {
    list_lock->__data.__owner = sys_gettid();
}
