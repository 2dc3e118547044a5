/* Finishing, with libunwind, a stack at which the fast walk stopped. The collector alone. */
#pragma once

#include "abi/sample.h"

/* walk holds the frames so far, and gets the rest. */
enum walk_end finish_walk(const struct snapshot *snapshot, const uint8_t *stack, struct walk *walk);

/* The same for a sample with a snapshot. Writes up to MIXED_FRAMES_MAX frames, the interpreter's
 * included, and returns whether the stack is whole. */
bool finish_sample(const struct raw_sample *sample, uint64_t *frames, size_t *frame_count);
