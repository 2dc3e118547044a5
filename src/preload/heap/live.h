/* The live blocks that we have sampled ourselves, by address, in bounded memory. They are those
 * that jemalloc's profiler does not take. No lock: any thread, inside malloc, unless noted. */
#pragma once

#include "base/sys.h"
#include "preload/heap/totals.h"

/* What gave the block out. */
enum block_source {
    SOURCE_MALLOC,
    SOURCE_PYTHON,
    SOURCE_COUNT
};

struct live_block {
    const struct stack_total *stack;
    size_t size : 56;
    enum block_source source : 8;
};

/* How many samples start in each KiB of addresses, modulo 64 MiB. Not by a hash: neighbouring
 * blocks then share a cache line here, and a free seldom has to wait for it. */
extern __attribute__((visibility("hidden"))) _Atomic uint8_t live_filter[UINT16_MAX + 1];

static inline _Atomic uint8_t *live_counter(uintptr_t address) {
    return &live_filter[(uint16_t)(address / KIB)];
}

/* The fast path of a free: false for most blocks that were not sampled. */
static inline bool live_may_hold(const void *address) {
    return unlikely(atomic_load_explicit(live_counter((uintptr_t)address), memory_order_relaxed));
}

/* Makes live_may_hold() true for other blocks that need care: for one until it is unwatched, or for
 * a range for ever. */
void live_watch(const void *address);
void live_unwatch(const void *address);
void live_watch_range(const void *start, size_t size);

/* If there is no room, the sample is only counted as dropped. */
void live_add(const void *address, struct live_block block);

/* Before the block is freed, since another thread may then get its address. */
void live_remove(const void *address);
void live_remove_of(const void *address, enum block_source source); /* only if it is of that one */

/* Before a block is resized. Its sample stays in dumps, but no longer answers to the address.
 * NULL if it has none. live_reattach() or live_replace() must follow. */
struct live_slot *live_detach(const void *address);

/* The block is as it was. */
void live_reattach(struct live_slot *slot);

/* Drops the sample, and calls add(context), which may add that of the resized block. A dump sees
 * the two as one step. */
void live_replace(struct live_slot *slot, void (*add)(void *context), void *context);

/* The bytes that the samples of this source stand for. */
size_t live_estimate(enum block_source source);
size_t live_dropped(void);
bool live_has_samples(void);
bool live_is_crowded(void); /* so that many a free takes the slow path */

/* Our threads. The second appends the samples, as the lines of a heap_v2 dump. */
void live_forget_all(void);
int live_dump(struct buffer *out);

void live_after_fork(void);
