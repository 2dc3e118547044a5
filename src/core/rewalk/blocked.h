/* The stack of a thread that is blocked, taken without a signal: a signal would make its poll() or
 * nanosleep() fail with EINTR. The collector alone. */
#pragma once

#include "abi/sample.h"

#define BLOCKED_STACK_MAX (256 * KIB)

/* Returns whether the stack reaches its root. sp and pc are the kernel's. copy has room for
 * BLOCKED_STACK_MAX bytes, and frames for MIXED_FRAMES_MAX. The caller checks that the thread did
 * not run meanwhile. */
bool blocked_walk(size_t slot, uintptr_t sp, uintptr_t pc, uint8_t *copy, uint64_t *frames,
                  size_t *frame_count);

/* The name of a system call that can block, or NULL. */
const char *blocked_call_name(long number);
