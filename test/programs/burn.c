/* Uses the CPU in known proportions until it is killed. Prints "ready" first.
 *
 *   burn BEHAVIOUR */
#include "common.h"

#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

/* Rounds vary in length, or they could keep step with the sampling. */
static double round_seconds(void) {
    return 0.03 + 0.02 * drand48();
}

FRAME static void burn_sixty(double round) {
    BURN(0.6 * round);
}

FRAME static void burn_thirty(double round) {
    BURN(0.3 * round);
}

FRAME static void burn_ten(double round) {
    BURN(0.1 * round);
}

FRAME static void shares(void) {
    for (;;) {
        double round = round_seconds();
        burn_sixty(round);
        burn_thirty(round);
        burn_ten(round);
    }
}

/* The same stacks at a quarter of a core, for tests that only need some samples. */
FRAME static void light(void) {
    for (;;) {
        double round = round_seconds();
        burn_sixty(round);
        burn_thirty(round);
        burn_ten(round);
        usleep(120000);
    }
}

static void idle(void) {
    for (;;)
        pause();
}

FRAME static void *burn_in_thread(void *seconds) {
    BURN(*(double *)seconds);
    return NULL;
}

FRAME static void burn_in_main(double seconds) {
    BURN(seconds);
}

/* Half of the time goes to threads that each live this long. */
static void alternate(double seconds) {
    for (;;) {
        join_thread(start_thread(burn_in_thread, &seconds));
        burn_in_main(seconds);
    }
}

static void short_threads(void) {
    alternate(0.002);
}

static void block_all_signals(void) {
    sigset_t all;
    sigfillset(&all);
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
}

static void blocked_from_birth(void) {
    block_all_signals();
    alternate(0.05);
}

FRAME static void *named_worker(void *name) {
    CHECK(pthread_setname_np(pthread_self(), name) == 0);
    for (;;)
        burn_sixty(1);
    return NULL;
}

static void *blocking_worker(void *name) {
    block_all_signals();
    return named_worker(name);
}

static void two_threads(void) {
    start_thread(named_worker, "open");
    join_thread(start_thread(blocking_worker, "blocking"));
}

FRAME static void in_kernel(void) {
    static char buffer[1 << 20];
    for (;;)
        syscall(SYS_getrandom, buffer, sizeof(buffer), 0);
}

FRAME static void descend(int frames) {
    if (frames > 1)
        descend(frames - 1);
    else
        BURN(0.02);
}

FRAME static void fits(void) {
    descend(480);
}

FRAME static void too_deep(void) {
    descend(2000);
}

static void deep(void) {
    for (;;) {
        fits();
        too_deep();
    }
}

FRAME static void burn_in_handler(int number) {
    (void)number;
    BURN(0.05);
}

FRAME static void in_signal_handler(void) {
    signal(SIGUSR1, burn_in_handler);
    for (;;)
        raise(SIGUSR1);
}

/* Time in the PLT and the vdso. */
FRAME static void read_clock(void) {
    for (;;)
        seconds_of(CLOCK_MONOTONIC);
}

static int64_t nanoseconds_of(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* The time of one of the kernel's ticks, which move the coarse clock. */
static int64_t find_tick(int64_t tick) {
    for (;;) {
        int64_t before = nanoseconds_of(CLOCK_MONOTONIC);
        int64_t coarse = nanoseconds_of(CLOCK_MONOTONIC_COARSE);
        SPIN(1000);
        if (nanoseconds_of(CLOCK_MONOTONIC_COARSE) != coarse &&
            nanoseconds_of(CLOCK_MONOTONIC) - before < tick / 32)
            return before;
    }
}

FRAME static void paced_first(int64_t end) {
    while (nanoseconds_of(CLOCK_MONOTONIC) < end)
        SPIN(1000);
}

FRAME static void paced_second(int64_t end) {
    while (nanoseconds_of(CLOCK_MONOTONIC) < end)
        SPIN(1000);
}

/* Wakes once in every tick, so many sixteenths after it, and works for three sixteenths in each of
 * two functions. */
static void paced(int sixteenths) {
    struct timespec resolution;
    CHECK(clock_getres(CLOCK_MONOTONIC_COARSE, &resolution) == 0);
    int64_t tick = resolution.tv_nsec;
    for (int64_t start = find_tick(tick) + sixteenths * tick / 16;; start += tick) {
        struct timespec time = {start / 1000000000, start % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
        paced_first(start + 3 * tick / 16);
        paced_second(start + 6 * tick / 16);
    }
}

static void between_ticks(void) {
    paced(4);
}

static void across_ticks(void) {
    paced(12);
}

int main(int argc, char **argv) {
    static const struct behaviour table[] = {
        {"shares", shares},
        {"light", light},
        {"idle", idle},
        {"short-threads", short_threads},
        {"blocked-from-birth", blocked_from_birth},
        {"two-threads", two_threads},
        {"in-kernel", in_kernel},
        {"deep", deep},
        {"in-signal-handler", in_signal_handler},
        {"read-clock", read_clock},
        {"between-ticks", between_ticks},
        {"across-ticks", across_ticks},
    };
    puts("ready");
    fflush(stdout);
    run_behaviour(table, COUNT(table), argc > 1 ? argv[1] : NULL);
}
