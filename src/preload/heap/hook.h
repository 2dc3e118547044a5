/* What is done with a sampled allocation: by jemalloc's backtrace hook, and for the blocks that
 * countdown.h chooses. Inside malloc, on any thread: no lock, no allocation, errno kept. */
#pragma once

#include "base/sys.h"
#include "preload/heap/live.h"

/* jemalloc does not tell the hook the size, so the built-in allocator leaves it here. */
extern __attribute__((visibility("hidden"))) THREAD_LOCAL size_t hook_request_size;

/* The caller's stack, without our frames or jemalloc's. Returns how many it has. */
size_t hook_walk(uint64_t *frames, size_t capacity);

void hook_backtrace(void **frames, unsigned *count, unsigned capacity);

/* Records a block that the caller has just got, and returns it. It may be NULL. */
void *hook_sample(void *block, size_t size, enum block_source source);

/* After a block was resized. `old` is from live_detach(), and `block` is NULL unless the new one
 * is to be sampled. */
void hook_resample(struct live_slot *old, void *block, size_t size, enum block_source source);
