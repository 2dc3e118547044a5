/* Every stack that has had an allocation sampled, with running totals, in bounded memory.
 * No lock, and no memory but its own mappings: it runs inside malloc.
 *
 * jemalloc's own totals (prof_accum) keep kilobytes for every thread that ever allocated. */
#pragma once

#include <stdatomic.h>

#include "abi/heap.h"

#define HEAP_FRAME_CUT MARKER_FRAME(MARKER_CUT)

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

/* The same for a large block, which has no other record of its stack: room is kept for these. */
struct stack_total *totals_find_large(const uint64_t *frames, size_t count);

/* Visits the stacks that have allocated anything. *cursor starts at 0. False at the end. */
bool totals_next(size_t *cursor, struct heap_total *total);

size_t totals_count(void);

/* Whether any stack was shortened. */
bool totals_overflowed(void);
bool totals_are_nearly_full(void);
void totals_reset(void);

/* What the parent allocated is not the child's doing. `keep_stacks` if any are referred to. */
void totals_after_fork(bool keep_stacks);
