/* Sums as a profile, with all that was lost or cut short counted in it. Our threads, without the
 * collector's lock. */
#pragma once

#include "core/collect/builder.h"
#include "core/collect/collector.h"

struct report {
    struct builder builder;
    const struct capture_options *options;
    const struct tally *tally;

    int64_t collected[2]; /* the values of the samples that have an origin */
    int64_t all[2];       /* with those that were lost */
    int64_t cut, unavailable;
};

/* values has one entry for each type of the profile: first a count, then an amount. */
void report_add(struct report *report, const struct origin *origin, const int64_t *values);

/* Adds samples with no stack, and a warning that says why. */
void report_add_lost(struct report *report, int64_t count, int64_t amount, const char *why);

/* Says so if samples were taken at a lower rate than the capture asked for. */
void report_rate_reached(struct report *report, double hz);

/* Warns of stacks that are cut or unavailable. */
void report_gaps(struct report *report);
