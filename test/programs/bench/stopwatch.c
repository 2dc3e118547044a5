/* A preload that times whatever SIGPROF handler is installed through it, the same for every
 * profiler. It keeps two numbers, calls and nanoseconds, in the file $STOPWATCH_FILE. */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static struct sigaction timed;
static _Atomic uint64_t *totals;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void time_handler(int signal, siginfo_t *info, void *context) {
    /* The first reading brings the clock's code into the cache. */
    now();
    uint64_t start = now();
    timed.sa_sigaction(signal, info, context);
    uint64_t end = now();
    totals[0]++;
    totals[1] += end - start;
}

static void open_totals(void) {
    int fd = open(getenv("STOPWATCH_FILE") ?: "", O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (fd < 0 || ftruncate(fd, 16) < 0)
        abort();
    totals = mmap(NULL, 16, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    close(fd);
}

int sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    int (*next)(int, const struct sigaction *, struct sigaction *) = dlsym(RTLD_NEXT, "sigaction");
    if (signal != SIGPROF)
        return next(signal, action, old);
    if (!totals)
        open_totals();

    struct sigaction before = timed, wrapped;
    if (action && (action->sa_flags & SA_SIGINFO)) {
        wrapped = timed = *action;
        wrapped.sa_sigaction = time_handler;
        action = &wrapped;
    }
    int r = next(signal, action, old);
    if (r == 0 && old && old->sa_sigaction == time_handler)
        *old = before;
    return r;
}
