/* CPU captures. Their events are the samples of each thread's timer. */
#include "abi/host.h"
#include "core/collect/report.h"
#include "core/sources/sources.h"

static void request_rates(int64_t period, struct sampler_rates *rates) {
    shorten_period(&rates->timer_period_ns, period);
    shorten_period(&rates->precise_period_ns, period);
}

/* CPU time that no signal reported, if it is more than chance explains. */
static void add_unsampled(struct report *report) {
    struct sampler_status sampler;
    host->sampler_get_status(&sampler);
    int64_t used = report->tally->program_cpu_at_end - report->tally->program_cpu_at_start;
    int64_t period = report->options->period, missing = used - report->all[1];
    int64_t by_chance = used / 8 + 4 * period + 25 * sampler.tick_ns;

    struct error why;
    if (sampler.refused_timers != report->tally->refused_timers_at_start)
        error_format(&why, "some threads got no timer (%s); raise ulimit -i",
                     errno_text(sampler.refusal));
    else if (missing >= by_chance)
        error_format(&why,
                     "the time of threads that had SIGPROF blocked, or were starting or ending");
    else
        return;
    report_add_lost(report, missing / period, missing / period * period, why.message);
}

static void describe(struct report *report) {
    double seconds = (double)MAX(report->collected[1], 1) / NS_PER_S;
    report_rate_reached(report, (double)report->tally->events / seconds);
    add_unsampled(report);
}

const struct source cpu_source = {
    .count = {"samples", "count"},
    .amount = {"cpu", "nanoseconds"},
    .period = {"cpu", "nanoseconds"},
    .weighing = WEIGH_TIME,
    .keeps_own_frames = true,
    .request_rates = request_rates,
    .describe = describe,
};
