#include "core/locks/recognize.h"

#include <dlfcn.h>

#include "abi/host.h"
#include "base/glibc_locks.h"

#define TID_LIMIT (1 << 22)
/* From Linux 5.14. */
#define COMMAND_LOCK_PI2 13

static void find_functions(const char *const *names, size_t count, struct address_range *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = host->libc_function(names[i]);
}

static struct address_range object_with(const char *function) {
    struct dl_find_object found;
    if (_dl_find_object((void *)host->libc_function(function).start, &found) != 0)
        return (struct address_range){0};
    return (struct address_range){(uintptr_t)found.dlfo_map_start, (uintptr_t)found.dlfo_map_end};
}

void glibc_code_init(struct glibc_code *code) {
    static const char *const rwlock[] = {
        "pthread_rwlock_rdlock", "pthread_rwlock_timedrdlock", "pthread_rwlock_clockrdlock",
        "pthread_rwlock_wrlock", "pthread_rwlock_timedwrlock", "pthread_rwlock_clockwrlock"};
    static const char *const condition[] = {"pthread_cond_wait", "pthread_cond_timedwait",
                                            "pthread_cond_clockwait"};
    static const char *const others[] = {"pthread_barrier_wait", "pthread_barrier_destroy"};
    *code = (struct glibc_code){{object_with("pthread_mutex_trylock"), object_with("fflush")},
                                host->libc_function("syscall"),
                                host->libc_function("__lll_lock_wait_private")};
    find_functions(rwlock, ELEMENTSOF(rwlock), code->rwlock);
    find_functions(condition, ELEMENTSOF(condition), code->condition);
    find_functions(others, ELEMENTSOF(others), code->others);
}

static bool is_in(const struct address_range *ranges, size_t count, uintptr_t address) {
    for (size_t i = 0; i < count; i++)
        if (address >= ranges[i].start && address < ranges[i].end)
            return true;
    return false;
}

#define IS_IN(ranges, address) is_in(ranges, ELEMENTSOF(ranges), address)

bool glibc_made_call(const struct glibc_code *code, const struct proc_syscall *call) {
    return IS_IN(code->objects, call->pc) && !is_in(&code->syscall, 1, call->pc);
}

static int command_of(const struct proc_syscall *call) {
    return (int)call->arguments[1] & FUTEX_CMD_MASK;
}

static bool is_for_priority_lock(const struct proc_syscall *call) {
    return command_of(call) == FUTEX_LOCK_PI || command_of(call) == COMMAND_LOCK_PI2;
}

/* Semaphores, and most condition variables, sleep while their word is 0. */
bool glibc_call_may_be_for_lock(const struct proc_syscall *call) {
    return is_for_priority_lock(call) ||
           (futex_command_waits(command_of(call)) && (uint32_t)call->arguments[2] != 0);
}

static bool read_whole(uintptr_t address, void *out, size_t size) {
    return proc_read_memory(address, out, size) == size;
}

/* An rwlock has three futexes. The value that a thread sleeps on tells the aligned two apart. */
static uintptr_t rwlock_around(uintptr_t word, uint32_t value) {
    if (word % 8 != 0)
        return word - offsetof(pthread_rwlock_t, __data.__writers_futex);
    if (value & RWLOCK_READERS_WAIT)
        return word - offsetof(pthread_rwlock_t, __data.__readers);
    return word - offsetof(pthread_rwlock_t, __data.__wrphase_futex);
}

/* Whether a thread that locks this mutex would make that call. */
static bool mutex_explains(const pthread_mutex_t *mutex, uint32_t value, bool is_shared) {
    unsigned kind = mutex->__data.__kind, users = mutex->__data.__nusers;
    unsigned known = MUTEX_TYPE_BITS | MUTEX_IS_ROBUST | MUTEX_HAS_CEILING | MUTEX_IS_SHARED |
                     MUTEX_ELISION_BITS;
    if ((kind & ~known) || mutex_may_be_shared(mutex) != is_shared || users >= TID_LIMIT)
        return false;
    if (kind & MUTEX_IS_ROBUST)
        return value & FUTEX_WAITERS;
    unsigned owner = mutex_owner(mutex);
    return (kind & MUTEX_HAS_CEILING ? value & LOCK_WORD_BITS : value) == LOCK_WORD_CONTENDED &&
           owner < TID_LIMIT && (owner == 0 || users > 0);
}

struct program_lock glibc_find_lock(const struct glibc_code *code, const struct proc_syscall *call,
                                    const struct stack *stack) {
    const struct program_lock none = {0};
    uintptr_t word = call->arguments[0];
    uint32_t value = call->arguments[2];
    bool is_shared = !(call->arguments[1] & FUTEX_PRIVATE_FLAG);
    if (is_for_priority_lock(call))
        return (struct program_lock){word, LOCK_TYPE_MUTEX, is_shared};
    if (is_in(&code->private_wait, 1, call->pc))
        return (struct program_lock){word, LOCK_TYPE_LIBC};

    bool is_plain_wait = command_of(call) == FUTEX_WAIT;
    for (size_t i = 0; i < stack_depth(stack); i++) {
        uintptr_t address = frame_address(stack->frames[i]);
        if (!IS_IN(code->objects, address))
            break;
        if (IS_IN(code->rwlock, address))
            return (struct program_lock){rwlock_around(word, value), LOCK_TYPE_RWLOCK, is_shared};
        /* A plain wait in there is for the mutex, which is taken again after the wake-up. */
        if (IS_IN(code->others, address) || (IS_IN(code->condition, address) && !is_plain_wait))
            return none;
    }
    pthread_mutex_t mutex;
    if (read_whole(word, &mutex, sizeof mutex) && mutex_explains(&mutex, value, is_shared))
        return (struct program_lock){word, LOCK_TYPE_MUTEX, is_shared};
    bool is_libcs = is_plain_wait && value == LOCK_WORD_CONTENDED && code->private_wait.start == 0;
    return is_libcs ? (struct program_lock){word, LOCK_TYPE_LIBC} : none;
}

/* The recursive ones, such as a FILE's, keep their owner's pthread_t. */
static pid_t find_libc_holder(uintptr_t address) {
    struct {
        int word, count;
        uintptr_t owner;
    } lock;
    if (!read_whole(address, &lock, sizeof lock) || lock.owner == 0)
        return 0;
    for (size_t slot = 0, count = host->thread_slots(); slot < count; slot++) {
        struct thread_info thread;
        host->thread_describe(slot, &thread);
        if (thread.tid != 0 && thread.handle == lock.owner)
            return thread.tid;
    }
    return 0;
}

pid_t glibc_find_holder(struct program_lock lock) {
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    switch (lock.type) {
    case LOCK_TYPE_MUTEX:
        return read_whole(lock.address, &mutex, sizeof mutex) ? mutex_owner(&mutex) : 0;
    case LOCK_TYPE_RWLOCK:
        return read_whole(lock.address, &rwlock, sizeof rwlock) ? rwlock_writer(&rwlock) : 0;
    case LOCK_TYPE_LIBC:
        return find_libc_holder(lock.address);
    default:
        return 0;
    }
}
