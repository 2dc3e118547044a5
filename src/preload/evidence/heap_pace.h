/* Decides when the heap profile in the evidence file is too old, and when a new one costs too much.
 * It is arithmetic alone, with times of any one clock. */
#pragma once

#include "base/macro.h"

/* Zeroed at first. */
struct heap_pace {
    int64_t saved_bytes, saved_ns; /* of the last dump */
    int64_t highest_bytes;         /* of any */
    int64_t paid_until;            /* see heap_pace_note_dump() */
};

/* By how much the heap may grow or shrink from the last dump before it needs another. */
int64_t heap_pace_step(const struct heap_pace *pace);

/* When a heap of this size should be dumped: NEVER if the last dump will do. */
int64_t heap_pace_due(const struct heap_pace *pace, int64_t bytes, int64_t now);

struct heap_dump_cost {
    int64_t cpu_ns;
    size_t written_bytes;
};

void heap_pace_note_dump(struct heap_pace *pace, int64_t bytes, struct heap_dump_cost cost,
                         int64_t now);
