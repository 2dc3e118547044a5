/* Reading the events of a segment of the history. Nothing in it is trusted, so it may come from a
 * file. Our threads. */
#pragma once

#include "abi/history.h"

struct history_sample {
    int64_t time_ns, amount;
    double count;
    uint32_t origin; /* the same for the events of this segment that have one stack and thread */
};

/* False for an event that is not whole. */
bool history_read_event(const struct history_segment *segment, size_t number,
                        struct history_sample *sample);

struct history_origin {
    struct history_thread thread; /* its name and every label end in a NUL */
    uint64_t frames[MIXED_FRAMES_MAX + 1];
    size_t frame_count;
};

/* False if the blocks are damaged. */
bool history_read_origin(const struct history_segment *segment, uint32_t origin,
                         struct history_origin *out);
