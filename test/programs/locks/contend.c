/* usage: contend KIND HOLD-MICROSECONDS [WAITERS]
 *
 * `guilty` holds a lock that the `victim`s want, and `innocent` holds another for as long. Each
 * line of input is answered with the nanoseconds that all threads have waited so far, unless it is
 * "address" or "undumpable". */
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <threads.h>

#include "common.h"

static struct account {
    long balance[8];
    pthread_mutex_t mutex;
} account;
static pthread_mutex_t hot_mutex, quiet_mutex, idle_mutex;
static pthread_rwlock_t hot_rwlock;
static pthread_cond_t work_arrives;
static mtx_t hot_mtx;
static atomic_int hot_word, work_word;
static pthread_mutex_t *mutex = &hot_mutex;

static enum {
    MUTEX,
    TIMED,
    C11,
    WRITER,
    READER,
    FUTEX,
    STDIO
} way;
static double hold_seconds;
static _Atomic long waited_ns;

FRAME static void word_lock(void) {
    int state = 0;
    if (!atomic_compare_exchange_strong(&hot_word, &state, 1))
        while (atomic_exchange(&hot_word, 2) != 0)
            syscall(SYS_futex, &hot_word, FUTEX_WAIT_PRIVATE, 2, NULL);
}

/* Inlined, so that the callers are the leaves. */
__attribute__((always_inline)) static inline void take(int is_guilty) {
    double start = seconds_of(CLOCK_MONOTONIC);
    if (way == MUTEX)
        CHECK(pthread_mutex_lock(mutex) == 0);
    else if (way == TIMED)
        CHECK(pthread_mutex_timedlock(mutex, &(struct timespec){time(NULL) + 1000, 0}) == 0);
    else if (way == C11)
        CHECK(mtx_lock(&hot_mtx) == thrd_success);
    else if (way == FUTEX)
        word_lock();
    else if (way == STDIO)
        flockfile(stderr);
    else if (is_guilty == (way == WRITER))
        CHECK(pthread_rwlock_wrlock(&hot_rwlock) == 0);
    else
        CHECK(pthread_rwlock_rdlock(&hot_rwlock) == 0);
    waited_ns += (long)((seconds_of(CLOCK_MONOTONIC) - start) * 1e9);
}

__attribute__((always_inline)) static inline void let_go(void) {
    if (way == MUTEX || way == TIMED)
        pthread_mutex_unlock(mutex);
    else if (way == C11)
        mtx_unlock(&hot_mtx);
    else if (way == STDIO)
        funlockfile(stderr);
    else if (way != FUTEX)
        pthread_rwlock_unlock(&hot_rwlock);
    else if (atomic_exchange(&hot_word, 0) == 2)
        syscall(SYS_futex, &hot_word, FUTEX_WAKE_PRIVATE, 1);
}

/* No sleep is as short as the shortest hold. */
FRAME static void spend(double seconds) {
    if (seconds >= 0.0005)
        usleep((useconds_t)(seconds * 1e6));
    else
        for (double end = seconds_of(CLOCK_MONOTONIC) + seconds; seconds_of(CLOCK_MONOTONIC) < end;)
            SPIN(10);
}

/* Not a FRAME: it jumps to the unlock, as an optimised function that ends in one does. */
__attribute__((noipa)) static void guilty(void) {
    take(1);
    spend(hold_seconds);
    let_go();
}

FRAME static void innocent(void) {
    pthread_mutex_lock(&quiet_mutex);
    spend(hold_seconds);
    pthread_mutex_unlock(&quiet_mutex);
}

FRAME static void victim(void) {
    take(0);
    let_go();
}

static void *run_guilty(void *unused) {
    pthread_setname_np(pthread_self(), "guilty");
    for (;; spend(hold_seconds / 4))
        guilty();
    return unused;
}

static void *run_innocent(void *unused) {
    for (;; usleep(200))
        innocent();
    return unused;
}

static void *run_victim(void *unused) {
    pthread_setname_np(pthread_self(), "victim");
    for (;; usleep(100 + (useconds_t)(hold_seconds * 1e6 / 3)))
        victim();
    return unused;
}

FRAME static void *await_condition(void *unused) {
    pthread_mutex_lock(&idle_mutex);
    for (;;)
        pthread_cond_wait(&work_arrives, &idle_mutex);
    return unused;
}

/* On the value that a contended lock has. */
FRAME static void *await_work(void *unused) {
    for (work_word = 2;;)
        syscall(SYS_futex, &work_word, FUTEX_WAIT_PRIVATE, 2, &(struct timespec){0, 50000000});
    return unused;
}

static void choose_lock(const char *kind) {
    const char *ways[] = {"mutex", "timed", "c11", "writer", "reader", "futex", "stdio"};
    for (size_t i = 0; i < COUNT(ways); i++)
        if (strcmp(kind, ways[i]) == 0)
            way = i;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (strcmp(kind, "recursive") == 0)
        pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
    if (strcmp(kind, "robust") == 0)
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (strcmp(kind, "inheriting") == 0)
        pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    if (strcmp(kind, "member") == 0)
        mutex = &account.mutex;
    if (strcmp(kind, "heap") == 0)
        mutex = malloc(sizeof *mutex);
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
    CHECK(mtx_init(&hot_mtx, mtx_plain) == thrd_success);
}

/* Not inlined, so that it reads the address anew each time. */
FRAME static void print_address(void) {
    printf("%p\n", (void *)pthread_mutex_unlock);
}

int main(int argc, char **argv) {
    CHECK(argc >= 3);
    choose_lock(argv[1]);
    hold_seconds = strtod(argv[2], NULL) / 1e6;
    start_thread(run_guilty, NULL);
    start_thread(run_innocent, NULL);
    start_thread(await_condition, NULL);
    start_thread(await_work, NULL);
    for (long i = argc > 3 ? strtol(argv[3], NULL, 10) : 2; i > 0; i--)
        start_thread(run_victim, NULL);
    setlinebuf(stdout);
    printf("ready %p\n", (void *)mutex);
    for (char line[64]; fgets(line, sizeof line, stdin);)
        if (strcmp(line, "address\n") == 0)
            print_address();
        else if (strcmp(line, "undumpable\n") == 0)
            printf("%d\n", prctl(PR_SET_DUMPABLE, 0));
        else
            printf("%ld\n", waited_ns);
    return 0;
}
