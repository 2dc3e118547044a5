#include "preload/service/sampling.h"

#include "preload/heap/objects.h"
#include "preload/runtime/own_threads.h"
#include "preload/sampler/perf.h"
#include "preload/sampler/sample.h"
#include "preload/sampler/timers.h"
#include "preload/service/strays.h"
#include "preload/signals/signals.h"

/* Faster than this, signals would take a good part of the program's time. */
#define PERIOD_MIN (100 * NS_PER_US)

/* New threads get their timers as they start, but their perf events only when we next look. */
#define TEND_INTERVAL NS_PER_S
#define PERF_TEND_INTERVAL (100 * NS_PER_MS)

/* If the process is still here so long after it set out to exec, the exec has failed. */
#define EXEC_TIME NS_PER_S

static struct {
    struct lock lock;
    int64_t capture_period, history_period;
    int64_t timer_period; /* the shorter of those two */
    int64_t perf_period;
    int64_t no_perf_until;
} sampling;

static int64_t within_limit(int64_t period) {
    return period == 0 ? 0 : MAX(period, PERIOD_MIN);
}

static void keep_up_with_threads(void) {
    /* Perf events are descriptors of our threads, whose numbers mean other files elsewhere. */
    if (!is_own_thread)
        return;
    if (sampling.timer_period != 0) {
        signals_reclaim();
        strays_update();
    }
    /* While a SIGPROF of ours is pending, one of the program's own would be lost. */
    bool may_use_perf = !signals_program_profiles() && now_ns() >= sampling.no_perf_until;
    perf_update(may_use_perf ? sampling.perf_period : 0);
}

static void set_timers(void) {
    int64_t period = sampling.capture_period ?: sampling.history_period;
    if (sampling.history_period != 0)
        period = MIN(period, sampling.history_period);
    if (period == sampling.timer_period)
        return;
    if (sampling.timer_period == 0)
        signals_reclaim();
    timers_set_period(period);
    sampling.timer_period = period;
    if (period == 0)
        strays_release();
}

void sampling_set_history_period(int64_t period_ns) {
    HOLD(&sampling.lock);
    sampling.history_period = period_ns;
    set_timers();
}

int sampling_set_rates(const struct sampler_rates *rates) {
    HOLD(&sampling.lock);
    int r = sample_capture_cpu(rates->timer_period_ns != 0);
    sampling.capture_period = r == 0 ? within_limit(rates->timer_period_ns) : 0;
    set_timers();
    bool timers_are_too_coarse = rates->precise_period_ns < kernel_tick_ns;
    sampling.perf_period = timers_are_too_coarse ? within_limit(rates->precise_period_ns) : 0;
    keep_up_with_threads();
    return r ?: objects_set_interval(rates->object_interval);
}

int64_t sampling_tend(void) {
    HOLD(&sampling.lock);
    keep_up_with_threads();
    return sampling.perf_period != 0 ? PERF_TEND_INTERVAL : TEND_INTERVAL;
}

void sampling_prepare_exec(void) {
    HOLD(&sampling.lock);
    sampling.no_perf_until = now_ns() + EXEC_TIME;
    perf_update(0);
}

void sampling_get_status(struct sampler_status *status) {
    uintptr_t ring = (uintptr_t)sample_ring.data;
    *status = (struct sampler_status){.tick_ns = kernel_tick_ns,
                                      .between_ticks = perf_is_sampling(),
                                      .ring = {ring, ring + sample_ring.size}};
    status->refused_timers = timers_refused(&status->refusal);
}

void sampling_after_fork(void) {
    memset(&sampling, 0, sizeof sampling);
}
