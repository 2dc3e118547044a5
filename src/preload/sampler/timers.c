#include "preload/sampler/timers.h"

#include <sys/resource.h>

#include "base/hash.h"
#include "preload/sampler/debts.h"
#include "preload/sampler/sample.h"

int64_t kernel_tick_ns;

static _Atomic int64_t period;
static _Atomic long timer_count, timer_budget;
static _Atomic uint64_t refusals;
static atomic_int refusal_cause;

static int create_timer(struct thread *thread) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = SIGPROF,
                             .sigev_value.sival_ptr = thread,
                             ._sigev_un._tid = thread->tid};
    int r = ++timer_count > timer_budget
                ? -EAGAIN
                : (int)sys_call(SYS_timer_create, thread_clock(thread->tid, CPU_CLOCK_EXACT),
                                &event, &thread->timer);
    if (r < 0)
        timer_count--;
    return r;
}

/* A handler parks its thread without the lock, so whoever sets the timer looks again afterwards. */
static void set_timer(struct thread *thread, int64_t first_ns) {
    int64_t interval;
    bool parked;
    do {
        interval = thread->period;
        parked = thread->is_parked;
        struct itimerspec times = {timespec_from_ns(interval),
                                   timespec_from_ns(parked ? 0 : first_ns)};
        if (interval != 0)
            sys_call(SYS_timer_settime, thread->timer, 0, &times, NULL);
    } while (parked != thread->is_parked || interval != thread->period);
}

void timers_park(struct thread *thread, bool parked) {
    thread->is_parked = parked;
    /* At a random phase, so that a thread that is parked often still gets its share. */
    uint64_t random = hash_mix(sys_clock_ns(CLOCK_MONOTONIC), thread->tid);
    int64_t interval = thread->period;
    if (interval != 0)
        set_timer(thread, 1 + (int64_t)(random % interval));
}

/* With the thread's lock held. */
static void apply(struct thread *thread, int64_t wanted) {
    int64_t old = thread->period;
    if (old == wanted)
        return;
    if (wanted == 0) {
        thread->is_sampled_from_birth = false;
        thread->period = 0;
        sys_call(SYS_timer_delete, thread->timer);
        timer_count--;
        return;
    }
    int r = old == 0 ? create_timer(thread) : 0;
    if (r < 0) {
        if (r != -EINVAL) { /* which is a thread that has just ended */
            refusals++;
            refusal_cause = r;
        }
        return;
    }
    /* A timer is looked at only on a tick, so expiries after a thread's last tick are lost: most
     * of them, for a thread that runs for 2 ms. So the first tick is always taken, and weighs one
     * tick; the handler then starts the period. */
    thread->awaits_first_tick = true;
    thread->period = wanted;
    set_timer(thread, 1);
}

void timers_thread_starts(struct thread *thread) {
    if (period == 0)
        return;
    HOLD(&thread->lock);
    thread->sampled_ns = 0;
    apply(thread, period);
    thread->is_sampled_from_birth = thread == current_thread && thread->period != 0;
}

void timers_thread_ends(struct thread *thread) {
    HOLD(&thread->lock);
    debts_note(thread);
    apply(thread, 0);
    thread->perf_period = 0;
    thread->tid = 0;
}

void timers_adopt(pid_t tid) {
    struct thread *thread = thread_reserve();
    if (!thread)
        return;
    thread->is_adopted = true;
    thread->is_parked = false;
    thread->tid = tid;
    timers_thread_starts(thread);
}

void timers_set_period(int64_t period_ns) {
    if (period_ns > 0) {
        struct timespec tick = {.tv_nsec = 4 * NS_PER_MS};
        clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
        kernel_tick_ns = tick.tv_nsec;

        /* Each timer holds a place in the signal queue: leave the program half of them. */
        struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
        getrlimit(RLIMIT_SIGPENDING, &limit);
        timer_budget = (long)MIN(limit.rlim_cur / 2, THREADS_MAX);
    }
    if (period == 0)
        debts_forget();
    period = period_ns;

    struct thread *threads;
    for (size_t i = 0, count = threads_all(&threads); i < count; i++) {
        HOLD(&threads[i].lock);
        if (threads[i].tid != 0)
            apply(&threads[i], period_ns);
    }
}

uint64_t timers_refused(int *cause) {
    *cause = refusal_cause;
    return refusals;
}

void timers_after_fork(void) {
    period = 0;
    timer_count = 0;
    refusals = 0;
}
