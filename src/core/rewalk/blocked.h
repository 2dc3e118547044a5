/* The stack of a thread that is blocked, taken without a signal: a signal would make its poll() or
 * nanosleep() fail with EINTR. The collector alone. */
#pragma once

#include "core/collect/stacks.h"
#include "preload/sampler/threads.h"

#define BLOCKED_STACK_MAX (256 * KIB)

/* sp and pc are the kernel's. copy has room for BLOCKED_STACK_MAX bytes, and frames for
 * STACK_FRAMES_MAX. The caller checks that the thread did not run meanwhile. */
enum stack_end blocked_walk(const struct thread *thread, uintptr_t sp, uintptr_t pc, uint8_t *copy,
                            uint64_t *frames, size_t *frame_count);

/* The name of a system call that can block, or NULL. */
const char *blocked_call_name(long number);
