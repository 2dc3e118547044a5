/* Turns the events of the history's segments into a profile with times, whether the segments are in
 * this process's memory or come from a file. Our threads. */
#pragma once

#include "abi/history.h"
#include "lib/frames/builder.h"

struct history_reader {
    /* The caller sets these, and starts the builder. */
    struct builder builder;
    enum history_part part;
    int64_t from_ns, to_ns; /* of the history's clock */
    int64_t to_real_ns;     /* what to add for the real-time clock */
    int64_t period;         /* nanoseconds; 0 for allocations */
    bool merge_threads;
    struct history_point first_point, last_point; /* of the series, within the range */

    int64_t sampled_between;       /* the amount between those two points */
    int64_t all, cut, unavailable; /* counts of samples */
    double count_carry;            /* what rounding has left over */

    /* Of the segment in hand. */
    struct group *groups;
    size_t group_count, group_capacity;
    struct hash_index index;
};

/* Gives the profile its types and its range. */
void history_reader_begin(struct history_reader *reader, uint64_t heap_sample_bytes);

/* For a segment of the reader's part. */
int history_reader_add(struct history_reader *reader, const struct history_segment *segment);

/* Adds the CPU time that no signal reported, if it is more than chance explains. */
void history_reader_add_unsampled(struct history_reader *reader);

int history_reader_finish(struct history_reader *reader, struct profile **out);
void history_reader_done(struct history_reader *reader);
