/* Finishing, with libunwind, a stack at which the fast walk stopped. The collector alone. */
#pragma once

#include "abi/walk.h"

/* walk holds the frames so far, and gets the rest. */
enum walk_end finish_walk(const struct snapshot *snapshot, const uint8_t *stack, struct walk *walk);
