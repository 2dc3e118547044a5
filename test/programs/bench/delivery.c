/* Prints what the kernel takes, in nanoseconds, to fire a CPU timer and deliver its signal to an
 * empty handler: the median gap in a spinning loop at such a tick, less that at a plain tick. */
#include "common.h"

#include <signal.h>
#include <stdbool.h>

#define GAPS_MAX 4096

static volatile sig_atomic_t signalled;

static void note(int signal) {
    signalled = signal;
}

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
    static double gaps[2][GAPS_MAX];
    size_t counts[2] = {0};
    timer_t timer;
    signal(SIGPROF, note);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGPROF};
    CHECK(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){{0, 10101010}, {0, 1}}, NULL) == 0);

    double last = seconds_of(CLOCK_MONOTONIC), last_tick = seconds_of(CLOCK_MONOTONIC_COARSE);
    while (counts[1] < 150) {
        double tick = seconds_of(CLOCK_MONOTONIC_COARSE), now = seconds_of(CLOCK_MONOTONIC);
        if (now - last > 1e-6) {
            int kind = signalled != 0;
            bool ticked = seconds_of(CLOCK_MONOTONIC_COARSE) != last_tick;
            if ((kind || ticked) && counts[kind] < GAPS_MAX)
                gaps[kind][counts[kind]++] = now - last;
            signalled = 0;
            now = seconds_of(CLOCK_MONOTONIC);
        }
        last = now;
        last_tick = tick;
    }
    for (int kind = 0; kind < 2; kind++)
        qsort(gaps[kind], counts[kind], sizeof(double), compare);
    printf("%.0f\n", (gaps[1][counts[1] / 2] - gaps[0][counts[0] / 2]) * 1e9);
    return 0;
}
