/* Prints what each kind of lock does in its odd cases. It runs once for each line of input. */
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

#include "common.h"

#define SHOW(call)                                                                                 \
    do {                                                                                           \
        errno = ENOTTY;                                                                            \
        long result = (call);                                                                      \
        printf("%s: %ld, errno %d\n", #call, result, errno);                                       \
    } while (0)

static pthread_mutex_t *mutex;
static pthread_rwlock_t rwlock;
static pthread_cond_t condition;
static pthread_barrier_t is_held;
static const struct timespec past = {1, 0}, malformed = {0, -1};

static void make(int type, int robust, int protocol, int shared) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robust);
    pthread_mutexattr_setprotocol(&attributes, protocol);
    pthread_mutexattr_setpshared(&attributes, shared);
    printf("type %d, robust %d, protocol %d, shared %d\n", type, robust, protocol, shared);
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
}

static void *hold_briefly(void *unlocks) {
    CHECK(pthread_mutex_lock(mutex) == 0);
    pthread_barrier_wait(&is_held);
    pthread_barrier_wait(&is_held);
    usleep(3000);
    if (unlocks)
        CHECK(pthread_mutex_unlock(mutex) == 0);
    return NULL;
}

static void contend(int type, int robust, int protocol) {
    make(type, robust, protocol, PTHREAD_PROCESS_PRIVATE);
    pthread_t holder = start_thread(hold_briefly, mutex);
    pthread_barrier_wait(&is_held);
    SHOW(pthread_mutex_trylock(mutex));
    SHOW(pthread_mutex_timedlock(mutex, &past));
    SHOW(pthread_mutex_timedlock(mutex, &malformed));
    SHOW(pthread_mutex_clocklock(mutex, CLOCK_REALTIME, &past));
    SHOW(pthread_mutex_clocklock(mutex, CLOCK_THREAD_CPUTIME_ID, &past));
    if (type != PTHREAD_MUTEX_NORMAL)
        SHOW(pthread_mutex_unlock(mutex));
    pthread_barrier_wait(&is_held);
    SHOW(pthread_mutex_lock(mutex));
    join_thread(holder);
    if (type != PTHREAD_MUTEX_NORMAL)
        SHOW(pthread_mutex_lock(mutex));
    if (type == PTHREAD_MUTEX_RECURSIVE)
        SHOW(pthread_mutex_unlock(mutex));
    SHOW(pthread_cond_timedwait(&condition, mutex, &past));
    SHOW(pthread_mutex_unlock(mutex));
    SHOW(pthread_mutex_destroy(mutex));
}

static void lose_owner(int protocol, int repairs) {
    make(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST, protocol, PTHREAD_PROCESS_PRIVATE);
    pthread_t holder = start_thread(hold_briefly, NULL);
    pthread_barrier_wait(&is_held);
    pthread_barrier_wait(&is_held);
    SHOW(pthread_mutex_lock(mutex));
    if (repairs)
        SHOW(pthread_mutex_consistent(mutex));
    SHOW(pthread_mutex_unlock(mutex));
    SHOW(pthread_mutex_lock(mutex));
    SHOW(pthread_mutex_unlock(mutex));
    join_thread(holder);
}

static void share_with_child(void) {
    make(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE, PTHREAD_PROCESS_SHARED);
    volatile long *counter = (long *)(mutex + 1);
    *counter = 0;
    fflush(stdout);
    pid_t child = fork();
    for (int i = 0; i < 20000; i++) {
        CHECK(pthread_mutex_lock(mutex) == 0);
        long seen = *counter;
        SPIN(200);
        *counter = seen + 1;
        CHECK(pthread_mutex_unlock(mutex) == 0);
    }
    if (child == 0)
        _exit(0);
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    printf("counted %ld, child %d\n", *counter, status);
}

static void unlock_on_cancel(void *unused) {
    (void)unused;
    SHOW(pthread_mutex_unlock(mutex));
}

static void *await_cancel(void *unused) {
    pthread_barrier_wait(&is_held);
    /* This is no cancellation point, so it returns. */
    errno = ENOTTY;
    int result = pthread_mutex_lock(mutex), error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    printf("locked with a cancellation pending: %d, errno %d\n", result, error);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    pthread_cleanup_push(unlock_on_cancel, NULL);
    for (;;)
        pthread_cond_wait(&condition, mutex);
    pthread_cleanup_pop(0);
    return unused;
}

static void *lock_until_cancelled(void *unused) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); /* NOLINT(cert-pos47-c) */
    pthread_mutex_lock(mutex);
    return unused;
}

static void cancel(void) {
    make(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_NONE, 0);
    CHECK(pthread_mutex_lock(mutex) == 0);
    pthread_t waiter = start_thread(lock_until_cancelled, NULL);
    usleep(10000);
    pthread_cancel(waiter);
    SHOW(join_thread(waiter) == PTHREAD_CANCELED);

    waiter = start_thread(await_cancel, NULL);
    pthread_barrier_wait(&is_held);
    pthread_cancel(waiter);
    usleep(5000);
    CHECK(pthread_mutex_unlock(mutex) == 0);
    SHOW(join_thread(waiter) == PTHREAD_CANCELED);
}

static void *try_rwlock(void *unused) {
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &past));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &past));
    SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &malformed));
    return unused;
}

static void other_locks(void) {
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    join_thread(start_thread(try_rwlock, NULL));
    SHOW(pthread_rwlock_unlock(&rwlock));

    mtx_t mtx;
    mtx_init(&mtx, mtx_timed);
    SHOW(mtx_lock(&mtx));
    SHOW(mtx_timedlock(&mtx, &past));
    SHOW(mtx_unlock(&mtx));

    int word = 2;
    SHOW(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, NULL));
    SHOW(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 2, &(struct timespec){0, 1000000}));
    SHOW(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, 2, &past, NULL, 1));
    SHOW(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, 2, &past, NULL, 0));
    SHOW(syscall(SYS_futex, NULL, FUTEX_WAIT_PRIVATE, 2, NULL));
    SHOW(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1));
}

int main(void) {
    mutex = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrier_init(&is_held, NULL, 2);
    while (getchar() == '\n') {
        for (int type = PTHREAD_MUTEX_NORMAL; type <= PTHREAD_MUTEX_ERRORCHECK; type++)
            for (int robust = 0; robust <= 1; robust++)
                for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++)
                    contend(type, robust, protocol);
        for (int protocol = PTHREAD_PRIO_NONE; protocol <= PTHREAD_PRIO_INHERIT; protocol++)
            for (int repairs = 0; repairs <= 1; repairs++)
                lose_owner(protocol, repairs);
        share_with_child();
        cancel();
        other_locks();
        puts("done");
        fflush(stdout);
    }
    return 0;
}
