/* Threads that wait. Prints "ready" once they are started.
 *
 *   waits BEHAVIOUR [THREADS] */
#include "common.h"

#include <alloca.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <sys/socket.h>

static long thread_count;

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

FRAME static void await_end(void) {
    say_ready();
    while (getchar() != EOF)
        continue;
}

/* By the clock on the wall, so that a busy machine does not change the shares. */
FRAME static void computes(double seconds) {
    for (double end = seconds_of(CLOCK_MONOTONIC) + seconds; seconds_of(CLOCK_MONOTONIC) < end;)
        SPIN(20000);
}

FRAME static void sleeps(int ms) {
    CHECK(usleep(ms * 1000) == 0);
}

FRAME static void polls(int ms) {
    CHECK(poll(NULL, 0, ms) == 0);
}

FRAME static void *takes_turns(void *unused) {
    prctl(PR_SET_NAME, "turns");
    for (;;) {
        computes(0.02);
        sleeps(50);
        polls(30);
    }
    return unused;
}

static void shares(void) {
    start_thread(takes_turns, NULL);
    await_end();
}

FRAME static void *waits_for_work(void *unused) {
    sem_t work;
    sem_init(&work, 0, 0);
    sem_wait(&work);
    return unused;
}

static void idle(void) {
    for (long i = 0; i < thread_count; i++)
        start_thread(waits_for_work, NULL);
    await_end();
}

FRAME static void *spins(void *unused) {
    for (;;)
        computes(1);
    return unused;
}

static void spinning(void) {
    start_thread(spins, NULL);
    idle();
}

FRAME static void bursts(void) {
    BURN(0.01);
}

static void *wakes_rarely(void *index) {
    for (sleeps((int)(long)index * 30);; sleeps(1500))
        bursts();
    return NULL;
}

static void pool(void) {
    for (long i = 0; i < 50; i++)
        start_thread(wakes_rarely, (void *)i);
    idle();
}

FRAME static void *lives_briefly(void *unused) {
    sleeps(30);
    return unused;
}

FRAME static void *starts_threads(void *unused) {
    for (;;)
        join_thread(start_thread(lives_briefly, NULL));
    return unused;
}

static void brief(void) {
    start_thread(starts_threads, NULL);
    await_end();
}

static pthread_mutex_t ledger = PTHREAD_MUTEX_INITIALIZER, account = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

/* With a frame of a size that only the frame pointer tells, and old return addresses in it. */
FRAME static void lock_both(pthread_mutex_t *first, pthread_mutex_t *second) {
    polls(0);
    escape(alloca(second == &ledger ? 4096 : 16));
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(second);
}

FRAME static void deposit(void) {
    lock_both(&ledger, &account);
}

FRAME static void audit(void) {
    lock_both(&account, &ledger);
}

FRAME static void *teller(void *unused) {
    deposit();
    return unused;
}

FRAME static void *auditor(void *unused) {
    audit();
    return unused;
}

static void deadlock(void) {
    pthread_barrier_init(&both_hold_one, NULL, 2);
    start_thread(teller, NULL);
    start_thread(auditor, NULL);
    sleeps(100);
    await_end();
}

/* Leaves frames behind that lead back to the caller, as a live one would. */
FRAME static void came_before(int depth) {
    if (depth > 0)
        came_before(depth - 1);
    escape(NULL);
}

FRAME static void makes_room(size_t size) {
    escape(alloca(size));
    if (size > 0)
        pause();
}

FRAME static void called_it_before(void) {
    char unused[128];
    escape(unused);
    makes_room(0);
}

FRAME static void *calls_it_again(void *size) {
    called_it_before();
    makes_room((size_t)size);
    return NULL;
}

FRAME static void *calls_by_pointer(void *size) {
    came_before(100);
    ((void (*)(size_t))escape((void *)makes_room))((size_t)size);
    return NULL;
}

static void stale(void) {
    for (size_t size = 16; size <= 512; size += 16) {
        start_thread(calls_by_pointer, (void *)size);
        start_thread(calls_it_again, (void *)size);
    }
    sleeps(200);
    await_end();
}

/* Each call must time out as asked. SA_RESTART restarts none of them, and a call that was started
 * again from the top would never get to its end. */
static void *checks_timeouts(void *milliseconds) {
    long ms = (long)milliseconds;
    int epoll = epoll_create1(0), ends[2];
    struct timeval limit = {0, ms * 1000};
    struct timespec span = {0, ms * 1000000};
    sigset_t none;
    sigemptyset(&none);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0);
    for (int round = 0;; round++) {
        SPIN(50000);
        double start = seconds_of(CLOCK_MONOTONIC);
        int call = round % 6;
        CHECK(call != 0 || nanosleep(&span, NULL) == 0);
        CHECK(call != 1 || poll(NULL, 0, (int)ms) == 0);
        CHECK(call != 2 || pselect(0, NULL, NULL, NULL, &span, NULL) == 0);
        CHECK(call != 3 || epoll_wait(epoll, &(struct epoll_event){0}, 1, (int)ms) == 0);
        CHECK(call != 4 || (sigtimedwait(&none, NULL, &span) < 0 && errno == EAGAIN));
        CHECK(call != 5 || (recv(ends[0], &(char){0}, 1, 0) < 0 && errno == EAGAIN));
        double extra = seconds_of(CLOCK_MONOTONIC) - start - (double)ms / 1000;
        CHECK(extra > (call == 5 ? -0.01 : 0) && extra < 1); /* a socket counts in ticks */
    }
}

static void timeouts(void) {
    start_thread(checks_timeouts, (void *)1);
    start_thread(checks_timeouts, (void *)7);
    start_thread(checks_timeouts, (void *)400);
    await_end();
}

/* The kernel holds the caller of vfork as it holds one that waits for the disk. */
static void held(void) {
    say_ready();
    if (vfork() == 0)   /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
        _exit(pause()); /* NOLINT(clang-analyzer-unix.Vfork) */
}

static void undumpable(void) {
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    shares();
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {
        {"shares", shares},     {"stale", stale},          {"held", held},   {"pool", pool},
        {"idle", idle},         {"spinning", spinning},    {"brief", brief}, {"deadlock", deadlock},
        {"timeouts", timeouts}, {"undumpable", undumpable}};
    thread_count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    run_behaviour(table, COUNT(table), argv[1]);
    return 0;
}
