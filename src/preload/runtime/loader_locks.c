#include "preload/runtime/loader_locks.h"

#include <linux/futex.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/dynsym.h"
#include "base/sys.h"

#define NAP NS_PER_MS
#define NAPS_MAX 200

static pthread_mutex_t *main_lock, *list_lock;

/* libc's own, since a library in front of them may not be ready in our constructor. */
static int (*libc_lock)(pthread_mutex_t *), (*libc_unlock)(pthread_mutex_t *);

/* What glibc writes into a lock as its owner. That takes no system call. */
static pid_t own_id(void) {
    pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    libc_lock(&lock);
    pid_t id = lock.__data.__owner;
    libc_unlock(&lock);
    return id;
}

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
    pid_t tid = own_id();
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
    libc_lock = dynsym_address(dynsym_libc(), "pthread_mutex_lock");
    libc_unlock = dynsym_address(dynsym_libc(), "pthread_mutex_unlock");
    if (!libc_lock || !libc_unlock)
        return;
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
    return list_lock && list_lock->__data.__owner != 0 && is_held_by(list_lock, own_id());
}

/* By trying, since a deadline would need a clock, which a sandbox may forbid. */
static pthread_mutex_t *take_soon(pthread_mutex_t *first, pthread_mutex_t *second) {
    for (int naps = 0; naps < NAPS_MAX; naps++) {
        if (pthread_mutex_trylock(first) == 0)
            return first;
        if (second && pthread_mutex_trylock(second) == 0)
            return second;
        struct timespec nap = timespec_from_ns(NAP);
        sys_call(SYS_futex, &(uint32_t){0}, FUTEX_WAIT_PRIVATE, 0, &nap);
    }
    return NULL;
}

bool loader_list_try_patiently(void) {
    return !list_lock || take_soon(list_lock, NULL);
}

static int call_once(struct dl_phdr_info *info, size_t size, void *call) {
    (void)info, (void)size;
    const struct steady_call *steady = call;
    steady->function(steady->context);
    return 1;
}

void loader_list_hold_steady(struct steady_call call) {
    if (!list_lock) {
        dl_iterate_phdr(call_once, &call);
        return;
    }
    /* Whoever changes the list needs both. */
    pthread_mutex_t *lock = take_soon(list_lock, main_lock);
    call.function(call.context);
    if (lock)
        pthread_mutex_unlock(lock);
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
    list_lock->__data.__owner = own_id();
}
