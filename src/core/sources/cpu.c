/* CPU captures. Their events are the samples of each thread's timer. */
#include "abi/host.h"
#include "core/collect/report.h"
#include "core/sources/sources.h"

static void request_rates(int64_t period, struct sampler_rates *rates) {
    shorten_period(&rates->timer_period_ns, period);
    shorten_period(&rates->precise_period_ns, period);
}

/* Timers fire on the kernel's tick. Work that a clock paces can keep step with that tick, which
 * then finds the same few places again and again. If each stretch of work is well under a tick, the
 * sign of it is that ticks find the program running far more often, or far less, than its CPU time
 * explains. A crowded machine alone can halve that number, as threads then start just after ticks.
 */
static bool keeps_step_with_tick(const struct tally *tally, int64_t tick_ns) {
    int64_t used = tally->cpu_at_end.used_ns - tally->cpu_at_start.used_ns;
    int64_t own = tally->cpu_at_end.own_ns - tally->cpu_at_start.own_ns;
    int64_t ticked = tally->cpu_at_end.ticked_ns - tally->cpu_at_start.ticked_ns;
    int64_t by_chance = 25 * tick_ns;
    return !tally->cpu_at_end.between_ticks &&
           (ticked > used + used / 2 + 2 * own + by_chance || used > 4 * ticked + by_chance);
}

static void warn_of_keeping_step(struct report *report, int64_t tick_ns) {
    bool asked_for_more = report->options->period < tick_ns;
    profile_comment(report->builder.profile,
                    "Warning: the shares may be wrong, since the program's work seems to keep step "
                    "with the kernel's tick, on which samples are taken%s",
                    asked_for_more ? "" : "; try hz=2000");
}

/* CPU time that no signal reported, if it is more than chance explains. */
static void add_unsampled(struct report *report, const struct sampler_status *sampler) {
    const struct cpu_reading *start = &report->tally->cpu_at_start,
                             *end = &report->tally->cpu_at_end;
    int64_t used = end->used_ns - start->used_ns;
    int64_t period = report->options->period, missing = used - report->all[1];
    int64_t by_chance = used / 8 + 4 * period + 25 * sampler->tick_ns;

    struct error why;
    if (end->refused_timers != start->refused_timers)
        error_format(&why, "some threads got no timer (%s); raise ulimit -i",
                     errno_text(sampler->refusal));
    else if (missing >= by_chance)
        error_format(&why, "the time of threads that had SIGPROF blocked, were starting or ending, "
                           "or ran only between the kernel's ticks");
    else
        return;
    report_add_lost(report, missing / period, missing / period * period, why.message);
}

static void describe(struct report *report) {
    struct sampler_status sampler;
    host->sampler_get_status(&sampler);
    double seconds = (double)MAX(report->collected[1], 1) / NS_PER_S;
    report_rate_reached(report, (double)report->tally->events / seconds);
    add_unsampled(report, &sampler);
    if (keeps_step_with_tick(report->tally, sampler.tick_ns))
        warn_of_keeping_step(report, sampler.tick_ns);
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
