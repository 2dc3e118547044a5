#include "preload/heap/live.h"

#include <inttypes.h>

#include "base/lock.h"
#include "base/pages.h"
#include "preload/heap/allocator.h"
#include "preload/heap/countdown.h"
#include "preload/heap/large_table.h"
#include "preload/heap/peak.h"

#define BUCKET_BITS 16
#define BUCKETS ((size_t)1 << BUCKET_BITS)
#define LEVELS 10
#define DETACHED (UINT64_C(1) << 55) /* above any address, and below a pointer's tag */
#define COPY_TRIES 8

struct live_slot {
    _Atomic uintptr_t address; /* 0 while it is free, and DETACHED alone until it is filled in */
    struct live_block block;
};

_Atomic uint8_t live_filter[UINT16_MAX + 1] _bulky_;

/* For each bucket of addresses, a bit for each of its slots. */
static _Atomic uint16_t slots_in_use[BUCKETS] _bulky_;

/* Slot n of every bucket is in level n. In the first levels many buckets share a slot, so that a
 * small heap touches few pages. */
static struct live_slot *_Atomic levels[LEVELS];
static const uint8_t sharing_bits[LEVELS] = {6, 3};

static _Atomic int64_t estimates[SOURCE_COUNT];
static _Atomic size_t sample_count, dropped;
static atomic_uint replacements_begun, replacements_ended;

static size_t bucket_of(const void *address) {
    return (uintptr_t)address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS);
}

/* A counter that has once been full stays so. */
static void count_in_filter(uintptr_t address, int change) {
    _Atomic uint8_t *counter = live_counter(address);
    uint8_t old = *counter;
    while (old != UINT8_MAX && !atomic_compare_exchange_weak(counter, &old, old + change))
        continue;
}

void live_watch(const void *address) {
    count_in_filter((uintptr_t)address, 1);
}

void live_unwatch(const void *address) {
    count_in_filter((uintptr_t)address, -1);
}

void live_watch_range(const void *start, size_t size) {
    for (size_t i = 0; i <= MIN(size / KIB + 1, ELEMENTSOF(live_filter)); i++)
        atomic_store_explicit(live_counter((uintptr_t)start + i * KIB), UINT8_MAX,
                              memory_order_relaxed);
}

static void count(struct live_block block, int sign) {
    int64_t bytes = sign * (int64_t)(countdown_weight(block.size) * (double)block.size);
    estimates[block.source] += bytes;
    sample_count += sign;
    /* jemalloc's counters tell the peak of its own blocks, once it has taken over from us. */
    if (!allocator_choice.jemalloc.takes_samples || block.source != SOURCE_MALLOC ||
        block.size >= LARGE_SIZE)
        peak_note_growth(bytes);
}

static bool map_level(unsigned level) {
    if (levels[level])
        return true;
    KEEP_ERRNO;
    size_t size = (BUCKETS >> sharing_bits[level]) * sizeof(struct live_slot);
    struct live_slot *none = NULL, *fresh = pages_map(size);
    if (fresh && !atomic_compare_exchange_strong(&levels[level], &none, fresh))
        pages_unmap(fresh, size);
    return fresh != NULL;
}

static struct live_slot *place_of(size_t bucket, unsigned level) {
    return &levels[level][bucket >> sharing_bits[level]];
}

static struct live_slot *claim_slot(size_t bucket) {
    for (unsigned level = 0; level < LEVELS && map_level(level); level++) {
        uintptr_t vacant = 0;
        if (atomic_compare_exchange_strong(&place_of(bucket, level)->address, &vacant, DETACHED)) {
            slots_in_use[bucket] |= 1U << level;
            return place_of(bucket, level);
        }
    }
    return NULL;
}

/* NULL unless the slot is in use. */
static struct live_slot *slot_at(size_t bucket, unsigned level) {
    return slots_in_use[bucket] >> level & 1 ? place_of(bucket, level) : NULL;
}

/* Only the thread that detached a slot may change it. */
static bool detach(struct live_slot *slot, uintptr_t address) {
    return slot && address != 0 && slot->address == address &&
           atomic_compare_exchange_strong(&slot->address, &address, address | DETACHED);
}

static void release(struct live_slot *slot) {
    size_t bucket = bucket_of((const void *)(slot->address & ~DETACHED));
    count(slot->block, -1);
    count_in_filter(slot->address & ~DETACHED, -1);
    for (unsigned level = 0; level < LEVELS; level++)
        if (slot_at(bucket, level) == slot)
            slots_in_use[bucket] &= ~(1U << level);
    slot->address = 0;
}

struct live_slot *live_detach(const void *address) {
    if (!live_has_samples())
        return NULL;
    size_t bucket = bucket_of(address);
    for (unsigned level = 0; slots_in_use[bucket] >> level != 0; level++) {
        struct live_slot *slot = slot_at(bucket, level);
        if (detach(slot, (uintptr_t)address))
            return slot;
    }
    return NULL;
}

void live_reattach(struct live_slot *slot) {
    if (slot)
        slot->address &= ~DETACHED;
}

void live_remove(const void *address) {
    struct live_slot *slot = live_detach(address);
    if (slot)
        release(slot);
}

void live_remove_of(const void *address, enum block_source source) {
    struct live_slot *slot = live_detach(address);
    if (slot && slot->block.source == source)
        release(slot);
    else
        live_reattach(slot);
}

void live_add(const void *address, struct live_block block) {
    /* An earlier block at this address may have been freed in a way that passed us by. */
    live_remove(address);
    struct live_slot *slot = claim_slot(bucket_of(address));
    if (!slot) {
        dropped++;
        return;
    }
    slot->block = block;
    count_in_filter((uintptr_t)address, 1);
    slot->address = (uintptr_t)address;
    count(block, 1);
}

void live_replace(struct live_slot *slot, void (*add)(void *context), void *context) {
    if (!slot) {
        add(context);
        return;
    }
    replacements_begun++;
    release(slot);
    add(context);
    replacements_ended++;
}

size_t live_estimate(enum block_source source) {
    int64_t bytes = estimates[source];
    return (size_t)MAX(bytes, 0);
}

size_t live_dropped(void) {
    return dropped;
}

bool live_has_samples(void) {
    return sample_count > 0;
}

bool live_is_crowded(void) {
    return sample_count > ELEMENTSOF(live_filter) / 4;
}

/* Visits the slots in use, which may change meanwhile. *cursor starts at 0. NULL at the end. */
static struct live_slot *next_slot(size_t *cursor) {
    while (*cursor < BUCKETS * LEVELS) {
        size_t bucket = *cursor / LEVELS;
        struct live_slot *slot = slot_at(bucket, *cursor % LEVELS);
        *cursor = slot || slots_in_use[bucket] ? *cursor + 1 : (bucket + 1) * LEVELS;
        if (slot)
            return slot;
    }
    return NULL;
}

void live_forget_all(void) {
    struct live_slot *slot;
    for (size_t cursor = 0; (slot = next_slot(&cursor));)
        if (detach(slot, slot->address & ~DETACHED))
            release(slot);
    dropped = 0;
}

static void copy_blocks(struct buffer *blocks) {
    const struct live_slot *slot;
    for (size_t cursor = 0; (slot = next_slot(&cursor));) {
        uintptr_t address = slot->address & ~DETACHED;
        struct live_block block = slot->block;
        atomic_thread_fence(memory_order_acquire);
        /* A shared slot may have gone to another bucket, which is visited in its turn. */
        bool is_this_buckets = bucket_of((const void *)address) == (cursor - 1) / LEVELS;
        if (address != 0 && is_this_buckets && address == (slot->address & ~DETACHED))
            buffer_append(blocks, &block, sizeof block);
    }
}

/* A block that is resized meanwhile may be missed, or seen twice. */
static int copy_steady_blocks(struct buffer *blocks) {
    for (int tries = 1; live_has_samples() || replacements_begun != replacements_ended; tries++) {
        unsigned ended = replacements_ended;
        copy_blocks(blocks);
        if (replacements_begun == ended || tries == COPY_TRIES)
            break;
        buffer_truncate(blocks, 0);
        sleep_ns(NS_PER_MS);
    }
    return buffer_status(blocks);
}

static int compare_blocks(const void *left, const void *right) {
    const struct live_block *a = left, *b = right;
    if (a->stack != b->stack)
        return a->stack < b->stack ? -1 : 1;
    return (a->size > b->size) - (a->size < b->size);
}

int live_dump(struct buffer *out) {
    _cleanup_(buffer_done) struct buffer copy = {0};
    int r = copy_steady_blocks(&copy);
    if (r < 0 || copy.size == 0)
        return r;
    struct live_block *blocks = (struct live_block *)copy.data;
    size_t total = copy.size / sizeof *blocks;
    qsort(blocks, total, sizeof *blocks, compare_blocks);

    /* Readers scale a line by its mean size, so only blocks of one size may share one. */
    for (size_t first = 0, same; first < total; first += same) {
        const struct live_block *block = &blocks[first];
        for (same = 1; first + same < total && compare_blocks(block, block + same) == 0;)
            same++;
        buffer_puts(out, "@");
        for (size_t i = 0; i < block->stack->frame_count; i++)
            buffer_printf(out, " 0x%" PRIx64, block->stack->frames[i]);
        buffer_printf(out, "\n  t*: %zu: %zu [0: 0]\n", same, same * (size_t)block->size);
    }
    return buffer_status(out);
}

void live_after_fork(void) {
    replacements_ended = replacements_begun;
}
