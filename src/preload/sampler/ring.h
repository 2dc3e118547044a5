/* Samples on their way from the program's threads to the collector.
 * Any number of writers, in signal handlers too, without a lock; one reader at a time. */
#pragma once

#include "abi/sample.h"
#include "base/lock.h"

/* In place of a kind of capture: the entry only fills the end of the ring. */
#define ENTRY_PADDING UINT8_MAX

/* Followed by the frames, the labels ("key\0value\0" pairs), and perhaps a snapshot. Before a
 * snapshot there may be runs, and then the frames' stack pointers. The fields are those of struct
 * raw_sample. */
struct ring_entry {
    _Atomic uint32_t size; /* 0 until the entry is whole */
    uint8_t kind;
    bool is_cut : 1, has_snapshot : 1;
    uint16_t run_word_count;
    uint16_t frame_count;
    uint16_t labels_size;
    pid_t tid;
    int64_t time_ns, weight;
    char thread_name[THREAD_NAME_SIZE];
    uint64_t frames[];
};

static inline char *entry_labels(const struct ring_entry *entry) {
    return (char *)(entry->frames + entry->frame_count);
}

static inline uint64_t *entry_run_words(const struct ring_entry *entry) {
    return (uint64_t *)(entry_labels(entry) + roundup(entry->labels_size, 8));
}

static inline uintptr_t *entry_stack_pointers(const struct ring_entry *entry) {
    return entry_run_words(entry) + entry->run_word_count;
}

static inline struct snapshot *entry_snapshot(const struct ring_entry *entry) {
    size_t pointer_count = entry->run_word_count > 0 ? entry->frame_count : 0;
    return (struct snapshot *)(entry_stack_pointers(entry) + pointer_count);
}

/* An entry of CAPTURE_LOCKS has this in the place of a snapshot. */
static inline struct lock_span *entry_span(const struct ring_entry *entry) {
    return (struct lock_span *)entry_snapshot(entry);
}

struct ring {
    _Atomic uint64_t head, tail; /* bytes ever reserved, and ever read */
    uint8_t *data;
    size_t size;  /* a power of two */
    futex_t wake; /* posted when the reader should not wait for its next round */
    _Atomic int64_t dropped[CAPTURE_KIND_COUNT]; /* for want of room: nanoseconds, or a count */
};

/* Asks the processor for the room that the next entry of this size is likely to get. */
static inline void ring_prefetch(const struct ring *ring, size_t size) {
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    for (size_t at = 0; at < size + 64; at += 64)
        __builtin_prefetch(ring->data + ((head + at) & (ring->size - 1)), 1);
}

/* size is a multiple of 8. NULL if the ring is full. */
struct ring_entry *ring_reserve(struct ring *ring, size_t size);
void ring_commit(struct ring_entry *entry, size_t size);

/* Hands every whole entry to visit, oldest first. */
void ring_drain(struct ring *ring, void (*visit)(const struct ring_entry *, void *), void *context);

/* The reader, while nothing is sampled: gives the pages back. */
void ring_release(struct ring *ring);
