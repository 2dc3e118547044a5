/* Every stack that has had an allocation sampled, with running totals, in bounded memory.
 * No lock and no allocation: it runs inside malloc.
 *
 * jemalloc's own totals (prof_accum) keep kilobytes for every thread that ever allocated. */
#pragma once

#include <stdatomic.h>

#include "base/macro.h"

/* Frames that stand for no code. */
#define HEAP_FRAME_CUT 1
#define HEAP_FRAME_OURS 2 /* the whole stack of an allocation made for the profiler */

#define TOTALS_OBJECT_UNIT 256 /* an estimate of objects has a fraction */

struct stack_total {
    _Atomic uint64_t objects, bytes;
    const uint64_t *frames;
    uint32_t hash, frame_count;
};

int totals_init(void);

/* The entry for the stack. Once the table is nearly full, that is one for its innermost frames
 * alone, and at last one for HEAP_FRAME_CUT alone. */
struct stack_total *totals_find(const uint64_t *frames, size_t count);

/* An entry with no bytes may be half written. */
size_t totals_all(const struct stack_total **totals);

/* Whether any stack was shortened. */
bool totals_overflowed(void);
void totals_reset(void);

/* What the parent allocated is not the child's doing. */
void totals_after_fork(void);
