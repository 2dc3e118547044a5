/* usage: stuck BEHAVIOUR [USER-ID]. Threads that wait for ever, each with the name of its function.
 */
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common.h"

static pthread_mutex_t first_lock, second_lock, idle_lock;
static pthread_rwlock_t table_lock;
static pthread_cond_t never;
static pthread_barrier_t both_hold, third_round;
static sem_t no_work;

#define THREAD(name)                                                                               \
    FRAME static void name(void);                                                                  \
    static void *run_##name(void *unused) {                                                        \
        pthread_setname_np(pthread_self(), #name);                                                 \
        name();                                                                                    \
        return unused;                                                                             \
    }                                                                                              \
    static void name(void)

THREAD(left) {
    pthread_mutex_lock(&first_lock);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&second_lock);
}

THREAD(right) {
    pthread_mutex_lock(&second_lock);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&first_lock);
}

THREAD(bystander) {
    pthread_mutex_lock(&first_lock);
}

THREAD(timed) {
    pthread_mutex_timedlock(&first_lock, &(struct timespec){time(NULL) + 1000, 0});
}

THREAD(on_condition) {
    pthread_mutex_lock(&idle_lock);
    pthread_cond_wait(&never, &idle_lock);
}

THREAD(on_semaphore) {
    sem_wait(&no_work);
}

/* It sleeps on the value that a contended mutex has. */
THREAD(on_barrier) {
    pthread_barrier_wait(&third_round);
    pthread_barrier_wait(&third_round);
}

static void cycle(void) {
    start_thread(run_left, NULL);
    start_thread(run_right, NULL);
    while (pthread_mutex_trylock(&first_lock) == 0) {
        pthread_mutex_unlock(&first_lock);
        usleep(1000);
    }
    start_thread(run_bystander, NULL);
    start_thread(run_timed, NULL);
    start_thread(run_on_condition, NULL);
    start_thread(run_on_semaphore, NULL);
    start_thread(run_on_barrier, NULL);
    pthread_barrier_wait(&third_round);
}

static void robust_cycle(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&first_lock, &attributes);
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&second_lock, &attributes);
    cycle();
}

THREAD(writer) {
    pthread_rwlock_wrlock(&table_lock);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&first_lock);
}

THREAD(reader) {
    pthread_mutex_lock(&first_lock);
    pthread_barrier_wait(&both_hold);
    pthread_rwlock_rdlock(&table_lock);
}

THREAD(late_writer) {
    pthread_rwlock_wrlock(&table_lock);
}

static void rwlock_cycle(void) {
    start_thread(run_writer, NULL);
    start_thread(run_reader, NULL);
    while (pthread_rwlock_tryrdlock(&table_lock) == 0) {
        pthread_rwlock_unlock(&table_lock);
        usleep(1000);
    }
    start_thread(run_late_writer, NULL);
}

static void held_by_reader(void) {
    pthread_rwlock_rdlock(&table_lock);
    start_thread(run_late_writer, NULL);
}

THREAD(twice) {
    pthread_mutex_lock(&first_lock);
    pthread_mutex_lock(&first_lock);
}

static void itself(void) {
    start_thread(run_twice, NULL);
}

static void ended_owner(void) {
    join_thread(start_thread(run_bystander, NULL));
    start_thread(run_bystander, NULL);
}

THREAD(busy_holder) {
    pthread_mutex_lock(&first_lock);
    pthread_barrier_wait(&both_hold);
    for (;;)
        SPIN(100000);
}

static void busy(void) {
    start_thread(run_busy_holder, NULL);
    pthread_barrier_wait(&both_hold);
    start_thread(run_bystander, NULL);
}

static pthread_mutex_t *shared_lock;

THREAD(sharer) {
    pthread_mutex_lock(shared_lock);
}

static void other_process(void) {
    shared_lock = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(shared_lock, &attributes);
    int held[2];
    CHECK(pipe(held) == 0);
    if (fork() == 0) {
        pthread_mutex_lock(shared_lock);
        CHECK(write(held[1], "", 1) == 1);
        pause();
    }
    CHECK(read(held[0], &(char){0}, 1) == 1);
    start_thread(run_sharer, NULL);
}

static void undumpable(void) {
    prctl(PR_SET_DUMPABLE, 0);
    CHECK(setgid(getgid()) == 0);
    printf("dumpable %d\n", prctl(PR_GET_DUMPABLE));
}

int main(int argc, char **argv) {
    static const struct behaviour behaviours[] = {
        {"cycle", cycle},   {"robust_cycle", robust_cycle},     {"rwlock_cycle", rwlock_cycle},
        {"itself", itself}, {"held_by_reader", held_by_reader}, {"ended_owner", ended_owner},
        {"busy", busy},     {"other_process", other_process},   {"undumpable", undumpable}};
    setlinebuf(stdout);
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_barrier_init(&third_round, NULL, 2);
    sem_init(&no_work, 0, 0);
    if (argc > 2)
        CHECK(setuid(strtoul(argv[2], NULL, 10)) == 0);
    run_behaviour(behaviours, COUNT(behaviours), argv[1]);
    puts("ready");
    getchar();
    _exit(0);
}
