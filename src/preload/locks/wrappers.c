#include "preload/locks/wrappers.h"

#include "base/dynsym.h"
#include "base/glibc_locks.h"
#include "preload/locks/contention.h"
#include "preload/locks/imports.h"
#include "preload/runtime/next.h"
#include "preload/sampler/sample.h"

// clang-format off
#define WRAPPED_FUNCTIONS(X)                                                                       \
    X(pthread_mutex_lock) X(pthread_mutex_timedlock) X(pthread_mutex_clocklock)                    \
    X(pthread_mutex_unlock) X(mtx_lock) X(mtx_timedlock) X(mtx_unlock)                             \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock)           \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock)           \
    X(pthread_rwlock_unlock)                                                                       \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                       \
    X(pthread_cond_signal) X(cnd_wait) X(cnd_timedwait)
// clang-format on

static struct {
#define MEMBER(function) __typeof__(function) *function; /* NOLINT(bugprone-macro-parentheses) */
    WRAPPED_FUNCTIONS(MEMBER)
#undef MEMBER
} libc;

/* The GIL is a flag, with a condition variable and a mutex. A thread that wants it waits for the
 * condition, again and again, and unlocks the mutex once it has the GIL. The holder signals the
 * condition as it lets go. */
static _Atomic uintptr_t gil_address;

static bool is_gil(const void *mutex) {
    return (uintptr_t)mutex == gil_address;
}

static struct program_lock describe_mutex(const pthread_mutex_t *mutex) {
    return (struct program_lock){(uintptr_t)mutex, is_gil(mutex) ? LOCK_TYPE_GIL : LOCK_TYPE_MUTEX,
                                 mutex_may_be_shared(mutex),
                                 is_gil(mutex) ? 0 : mutex_owner(mutex)};
}

static struct program_lock describe_rwlock(const pthread_rwlock_t *rwlock) {
    return (struct program_lock){(uintptr_t)rwlock, LOCK_TYPE_RWLOCK, rwlock->__data.__shared != 0,
                                 rwlock_writer(rwlock)};
}

#define NO_WAIT ((struct lock_span){0})

static struct lock_span wait_for_gil_of(const struct thread *thread) {
    struct lock_span wait = {.start_ns = thread->waits_since_ns};
    wait.lock = thread->awaited;
    return wait.lock.type == LOCK_TYPE_GIL ? wait : NO_WAIT;
}

/* Each begins a wait if the caller is about to have one. */

static struct lock_span before_mutex(const void *mutex) {
    bool waits = contention_is_watched() && mutex_is_held(mutex) && !is_gil(mutex) &&
                 mutex_owner(mutex) != current_thread->tid;
    return waits ? contention_begin_wait(describe_mutex(mutex)) : NO_WAIT;
}

static struct lock_span before_reading(const pthread_rwlock_t *rwlock) {
    bool waits = contention_is_watched() && rwlock_stops_readers(rwlock);
    return waits ? contention_begin_wait(describe_rwlock(rwlock)) : NO_WAIT;
}

static struct lock_span before_writing(const pthread_rwlock_t *rwlock) {
    bool waits = contention_is_watched() && rwlock_stops_writers(rwlock);
    return waits ? contention_begin_wait(describe_rwlock(rwlock)) : NO_WAIT;
}

static int after_locking(const void *lock, struct lock_span wait, bool is_exclusive, int result) {
    if (wait.start_ns != 0)
        contention_end_wait(wait, result != EDEADLK && result != EINVAL);
    if (result == 0 && !is_gil(lock))
        contention_note_taken(lock, is_exclusive);
    return result;
}

/* Within one cache line, the quick part costs little more than its jump. */
#define QUICK __attribute__((aligned(64)))

/* A lock that is taken between our look and libc's goes untimed here. If that wait is long, the
 * core sees it from outside. The slow part is apart, so that the quick one needs no stack frame. */
#define WRAP_LOCKING(function, parameters, arguments, is_busy, before, is_exclusive)               \
    static __attribute__((noinline)) int contended_##function parameters {                         \
        struct lock_span wait = before((const void *)lock);                                        \
        return after_locking(lock, wait, is_exclusive, libc.function arguments);                   \
    }                                                                                              \
    static QUICK int watched_##function parameters {                                               \
        if (unlikely(is_busy((const void *)lock) || contention_has_waiters(lock)))                 \
            return contended_##function arguments;                                                 \
        return libc.function arguments;                                                            \
    }

#define WRAP_MUTEX(function, parameters, arguments)                                                \
    WRAP_LOCKING(function, parameters, arguments, mutex_may_be_held, before_mutex, true)
#define WRAP_READING(function, parameters, arguments)                                              \
    WRAP_LOCKING(function, parameters, arguments, rwlock_stops_readers, before_reading, false)
#define WRAP_WRITING(function, parameters, arguments)                                              \
    WRAP_LOCKING(function, parameters, arguments, rwlock_stops_writers, before_writing, true)

typedef const struct timespec *deadline_t;

// clang-format off
WRAP_MUTEX(pthread_mutex_lock, (pthread_mutex_t *lock), (lock))
WRAP_MUTEX(pthread_mutex_timedlock, (pthread_mutex_t *lock, deadline_t end), (lock, end))
WRAP_MUTEX(pthread_mutex_clocklock,
           (pthread_mutex_t *lock, clockid_t clock, deadline_t end), (lock, clock, end))
WRAP_MUTEX(mtx_lock, (mtx_t *lock), (lock))
WRAP_MUTEX(mtx_timedlock, (mtx_t *lock, deadline_t end), (lock, end))
WRAP_READING(pthread_rwlock_rdlock, (pthread_rwlock_t *lock), (lock))
WRAP_READING(pthread_rwlock_timedrdlock, (pthread_rwlock_t *lock, deadline_t end), (lock, end))
WRAP_READING(pthread_rwlock_clockrdlock,
             (pthread_rwlock_t *lock, clockid_t clock, deadline_t end), (lock, clock, end))
WRAP_WRITING(pthread_rwlock_wrlock, (pthread_rwlock_t *lock), (lock))
WRAP_WRITING(pthread_rwlock_timedwrlock, (pthread_rwlock_t *lock, deadline_t end), (lock, end))
WRAP_WRITING(pthread_rwlock_clockwrlock,
             (pthread_rwlock_t *lock, clockid_t clock, deadline_t end), (lock, clock, end))
// clang-format on

static void note_mutex_release(const pthread_mutex_t *mutex) {
    if (mutex_owner(mutex) == current_thread->tid && !mutex_is_held_again(mutex))
        contention_note_release(describe_mutex(mutex), true);
}

static void before_mutex_unlock(const pthread_mutex_t *mutex) {
    if (!contention_is_watched())
        return;
    if (!is_gil(mutex)) {
        note_mutex_release(mutex);
        return;
    }
    struct lock_span wait = wait_for_gil_of(current_thread);
    if (wait.start_ns != 0) {
        contention_end_wait(wait, true);
        contention_note_taken(mutex, true);
    }
}

static void before_rwlock_unlock(const pthread_rwlock_t *rwlock) {
    if (contention_is_watched())
        contention_note_release(describe_rwlock(rwlock), rwlock_writer(rwlock) != 0);
}

#define WRAP_UNLOCKING(function, parameters, before)                                               \
    static __attribute__((noinline)) int contended_##function parameters {                         \
        before((const void *)lock);                                                                \
        return libc.function(lock);                                                                \
    }                                                                                              \
    static QUICK int watched_##function parameters {                                               \
        return unlikely(contention_has_waiters(lock)) ? contended_##function(lock)                 \
                                                      : libc.function(lock);                       \
    }

// clang-format off
WRAP_UNLOCKING(pthread_mutex_unlock, (pthread_mutex_t *lock), before_mutex_unlock)
WRAP_UNLOCKING(mtx_unlock, (mtx_t *lock), before_mutex_unlock)
WRAP_UNLOCKING(pthread_rwlock_unlock, (pthread_rwlock_t *lock), before_rwlock_unlock)
// clang-format on

/* Waiting for a condition is no contention, but it ends a hold of the mutex. */
static void before_condition_wait(const void *condition, const pthread_mutex_t *mutex) {
    if (!contention_is_watched())
        return;
    if (is_gil(mutex) && gil_of_condition((uintptr_t)condition) == (uintptr_t)mutex) {
        if (wait_for_gil_of(current_thread).start_ns == 0)
            contention_begin_wait(describe_mutex(mutex));
    } else if (contention_has_waiters(mutex)) {
        note_mutex_release(mutex);
    }
}

#define WRAP_WAITING(function, parameters, arguments)                                              \
    static int watched_##function parameters {                                                     \
        before_condition_wait(condition, (const void *)mutex);                                     \
        return libc.function arguments;                                                            \
    }

// clang-format off
WRAP_WAITING(pthread_cond_wait,
             (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex))
WRAP_WAITING(pthread_cond_timedwait,
             (pthread_cond_t *condition, pthread_mutex_t *mutex, deadline_t end),
             (condition, mutex, end))
WRAP_WAITING(pthread_cond_clockwait,
             (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock, deadline_t end),
             (condition, mutex, clock, end))
WRAP_WAITING(cnd_wait, (cnd_t *condition, mtx_t *mutex), (condition, mutex))
WRAP_WAITING(cnd_timedwait, (cnd_t *condition, mtx_t *mutex, deadline_t end),
             (condition, mutex, end))
// clang-format on

static int watched_pthread_cond_signal(pthread_cond_t *condition) {
    const void *gil = (const void *)gil_of_condition((uintptr_t)condition);
    if (unlikely(is_gil(gil)) && contention_has_waiters(gil) && contention_is_watched())
        contention_note_release(describe_mutex(gil), true);
    return libc.pthread_cond_signal(condition);
}

/* These locks keep no owner, but the thread that wakes a waiter is the one that let go. */
long locks_call_futex(long word, long operation, long value, long timeout, long other, long mask) {
    if (likely(!contention_is_watched()))
        return NEXT(syscall)(SYS_futex, word, operation, value, timeout, other, mask);
    int command = (int)operation & FUTEX_CMD_MASK;
    struct program_lock lock = {word, LOCK_TYPE_FUTEX, !(operation & FUTEX_PRIVATE_FLAG)};
    if ((command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) &&
        contention_has_waiters((const void *)word))
        contention_note_release(lock, true);
    if (!futex_command_waits(command))
        return NEXT(syscall)(SYS_futex, word, operation, value, timeout, other, mask);

    struct lock_span wait = contention_begin_wait(lock);
    long r = NEXT(syscall)(SYS_futex, word, operation, value, timeout, other, mask);
    contention_end_wait(wait, r == 0 || errno == ETIMEDOUT || errno == EINTR);
    if (r == 0)
        contention_note_taken((const void *)word, true);
    return r;
}

struct address_range libc_function(const char *name) {
    /* Before glibc 2.34 a library of its own has the functions for threads. Each is known by a
     * function that nobody stands in front of, and both are loaded at the start. */
    const char *signs[] = {"__pthread_register_cancel", SIGN_OF_GLIBC};
    for (size_t i = 0; i < ELEMENTSOF(signs); i++) {
        const struct link_map *object = dynsym_definer(dynsym_self()->l_next, signs[i]);
        const Elf64_Sym *symbol = object ? dynsym_find(object, name) : NULL;
        uintptr_t start = symbol ? object->l_addr + symbol->st_value : 0;
        if (symbol)
            return (struct address_range){start, start + symbol->st_size};
    }
    return (struct address_range){0};
}

static int change_imports(bool to_wrappers) {
#define DETOUR(function) {(uintptr_t)libc.function, (uintptr_t)watched_##function},
    struct detour detours[] = {WRAPPED_FUNCTIONS(DETOUR)};
#undef DETOUR
    size_t count = 0;
    for (size_t i = 0; i < ELEMENTSOF(detours); i++)
        if (detours[i].from != 0)
            detours[count++] =
                to_wrappers ? detours[i] : (struct detour){detours[i].to, detours[i].from};
    return imports_change(detours, count);
}

/* A wait for the GIL spans several calls, so nothing would end it once a wrapper has gone. */
static void set_gil(uintptr_t gil) {
    if (atomic_exchange(&gil_address, gil) == gil)
        return;
    struct thread *threads;
    size_t count = threads_all(&threads);
    for (size_t i = 0; i < count; i++)
        if (wait_for_gil_of(&threads[i]).start_ns != 0)
            contention_cancel_wait(&threads[i]);
}

int locks_watch(uintptr_t gil) {
    if (!libc.pthread_mutex_lock) {
#define FIND(function) libc.function = (__typeof__(function) *)libc_function(#function).start;
        WRAPPED_FUNCTIONS(FIND)
#undef FIND
    }
    int r = sample_prepare();
    if (r < 0)
        return r;
    r = change_imports(true);
    contention_start((__typeof__(clock_gettime) *)libc_function("clock_gettime").start);
    set_gil(r == 0 ? gil : 0);
    return r;
}

void locks_unwatch(void) {
    contention_stop();
    set_gil(0);
    change_imports(false);
}
