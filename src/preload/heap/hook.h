/* jemalloc's backtrace hook. Inside malloc, on any thread: no lock, no allocation, errno kept. */
#pragma once

#include "base/sys.h"

/* jemalloc does not tell the hook the size, so the built-in allocator leaves it here. */
extern __attribute__((visibility("hidden"))) THREAD_LOCAL size_t hook_request_size;

/* The hook runs before the allocation, which at this size may well fail: such a sample counts only
 * once hook_settle() says that it succeeded. */
#define HOOK_LARGE_SIZE (16 * MIB)
void hook_settle(bool succeeded);

int hook_init(uint64_t sample_bytes);
void hook_backtrace(void **frames, unsigned *count, unsigned capacity);
