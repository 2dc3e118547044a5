/* The stacks that have mapped memory, each kept once and for ever, in a fixed amount of static
 * memory. No lock; safe anywhere. */
#pragma once

#include "abi/frame.h"

/* Stands for the profiler itself, and has no frames. */
#define STACK_OURS 0

/* When room is short, it keeps only the innermost frames, which it may change; then none. */
uint16_t stacks_intern(uint64_t *frames, size_t count);

size_t stacks_get(uint16_t stack, const uint64_t **frames);

bool stacks_were_shortened(void);
