/* A range of time, and how much of it the history holds. Our threads. */
#pragma once

#include "abi/history.h"
#include "base/error.h"

/* Of the real-time clock, as it is set now. */
struct time_range {
    int64_t from_ns, to_ns;
};

/* Of the history's clock. */
struct held_range {
    int64_t from_ns, to_ns;
    int64_t to_real_ns; /* what to add for the real-time clock */
    int64_t missing_before_ns, missing_after_ns;
};

/* The part of what is asked for that lies between held_since and now. -EINVAL, with a sentence that
 * gives the held range, if none does. */
int history_clip(struct time_range asked, int64_t held_since, struct error *error,
                 struct held_range *held);

/* The series, ending in a point for now, for the caller to free. */
int history_get_points(struct history_point **points, size_t *count);
