/* When each of a capture's sums grew, in bounded memory. Our threads, one at a time. */
#pragma once

#include "base/macro.h"

#define TIMELINE_STEPS_MAX 500000

struct timeline_step {
    int64_t time_ns, amount;
    uint32_t sum; /* its position */
};

/* A zeroed timeline is empty. */
struct timeline {
    struct timeline_step *steps;
    size_t count, capacity;
    bool overflowed; /* it is then empty for good, as a part of it would mislead */
};

void timeline_done(struct timeline *timeline);
void timeline_add(struct timeline *timeline, struct timeline_step step);

/* If there is no memory for the copy, it counts as overflowed. */
void timeline_copy(const struct timeline *timeline, struct timeline *copy);
