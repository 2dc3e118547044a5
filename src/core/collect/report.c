#include "core/collect/report.h"

#include "lib/frames/gaps.h"

void report_add(struct report *report, const struct origin *origin, const int64_t *values) {
    bool is_cut = builder_add_origin(&report->builder, origin, values);
    for (size_t k = 0; k < 2; k++) {
        report->collected[k] = add_saturated(report->collected[k], values[k]);
        report->all[k] = add_saturated(report->all[k], values[k]);
    }
    if (is_cut)
        report->cut += values[0];
    if (stack_ends_in(origin->stack, MARKER_UNAVAILABLE))
        report->unavailable += values[0];
}

static int add_sums_and_times(struct report *report) {
    const struct tally *tally = report->tally;
    struct profile *profile = report->builder.profile;
    _cleanup_(freep) uint32_t *samples = calloc(tally->sums.count + 1, sizeof *samples);
    if (!samples)
        return -ENOMEM;
    for (size_t i = 0; i < tally->sums.count; i++) {
        report_add(report, &tally->sums.items[i].origin, tally->sums.items[i].values);
        samples[i] = report->builder.last_sample;
    }
    for (size_t i = 0; i < tally->timeline.count; i++) {
        const struct timeline_step *step = &tally->timeline.steps[i];
        int64_t since_start = MAX(step->time_ns - tally->started_ns, 0);
        profile_add_moment(profile, samples[step->sum], tally->wall_clock_ns + since_start,
                           step->amount);
    }
    if (tally->timeline.overflowed)
        profile_comment(profile,
                        "Timeline: none, as there was no room for the time of each sample; "
                        "a lower rate or a shorter capture would have one");
    return 0;
}

void report_add_lost(struct report *report, int64_t count, int64_t amount, const char *why) {
    if (count <= 0)
        return;
    gaps_add_lost(&report->builder, count, amount, why);
    report->all[0] += count;
    report->all[1] += amount;
}

static double hz_of(const struct capture_options *options) {
    return (double)NS_PER_S / (double)options->period;
}

void report_rate_reached(struct report *report, double hz) {
    double asked = hz_of(report->options);
    if (report->collected[0] > 0 && hz < asked * 0.9 && asked > 100)
        profile_comment(report->builder.profile,
                        "Rate reached (Hz): %.0f; each sample is weighted to keep the totals", hz);
}

void report_gaps(struct report *report) {
    gaps_describe(report->builder.profile, report->cut, report->unavailable, report->all[0]);
}

static void add_header(const struct report *report, const struct source *source) {
    struct profile *profile = report->builder.profile;
    profile_add_type(profile, source->count.type, source->count.unit);
    profile_add_type(profile, source->amount.type, source->amount.unit);
    profile_set_period(profile, source->period.type, source->period.unit,
                       source->weighing == WEIGH_AS_GIVEN ? 1 : report->options->period);
    if (source->default_type)
        profile->default_type = profile_string(profile, source->default_type);

    profile->time_ns = report->tally->wall_clock_ns;
    profile->duration_ns = report->tally->ended_ns - report->tally->started_ns;
    profile_comment_duration(profile);
    if (source->weighing == WEIGH_TIME)
        profile_comment(profile, "Sampling frequency (Hz): %.0f", hz_of(report->options));
}

static void add_losses(struct report *report, const struct source *source) {
    const struct tally *tally = report->tally;
    const char *too_fast = "they came faster than they could be collected; ask for a lower rate";
    int64_t period = report->options->period;
    if (tally->sums.shortened)
        profile_comment(report->builder.profile,
                        "Warning: the capture reached its memory limit, and kept only the "
                        "innermost frames of later stacks");
    report_add_lost(report, tally->sums.lost[0], tally->sums.lost[1],
                    "the capture reached its memory limit");
    if (source->weighing == WEIGH_TIME)
        report_add_lost(report, tally->dropped / period, tally->dropped / period * period,
                        too_fast);
    else if (source->weighing == WEIGH_ONE_IN_PERIOD)
        report_add_lost(report, tally->dropped * period, 0, too_fast);
}

/* The only part of making a report that holds up the collector. */
static int copy_tally(struct capture *capture, struct tally *copy) {
    HOLD(&collector.lock);
    if (!capture->ended)
        collector_flush();
    *copy = capture->tally;
    if (!capture->ended)
        tally_end(copy);
    timeline_copy(&capture->tally.timeline, &copy->timeline);
    return sums_copy(&capture->tally.sums, &copy->sums);
}

int capture_profile(struct capture *capture, struct profile **out) {
    const struct source *source = collector.sources[capture->options.kind];
    struct tally tally;
    int r = copy_tally(capture, &tally);

    struct report report = {.options = &capture->options, .tally = &tally};
    if (r == 0)
        r = builder_init(&report.builder, source->keeps_own_frames);
    if (r == 0) {
        add_header(&report, source);
        r = add_sums_and_times(&report);
    }
    if (r == 0) {
        add_losses(&report, source);
        if (source->describe)
            source->describe(&report);
        report_gaps(&report);
        r = builder_finish(&report.builder, out);
    }
    builder_done(&report.builder);
    free(tally.sums.items);
    timeline_done(&tally.timeline);
    return r;
}
