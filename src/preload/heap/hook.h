/* jemalloc's backtrace hook. Inside malloc, on any thread: no lock, no allocation, errno kept. */
#pragma once

#include "base/sys.h"
#include "preload/heap/totals.h"

/* jemalloc does not tell the hook the size, so the built-in allocator leaves it here. */
extern __attribute__((visibility("hidden"))) THREAD_LOCAL size_t hook_request_size;

int hook_init(uint64_t sample_bytes);
void hook_backtrace(void **frames, unsigned *count, unsigned capacity);

/* Does for a large block what jemalloc and the hook do for a small one. Returns the caller's stack,
 * or NULL if chance passes the block over. */
const struct stack_total *hook_sample_large(size_t size);
