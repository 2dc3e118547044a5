/* Samples on their way from the program's threads to the collector.
 * Any number of writers, in signal handlers too, without a lock; one reader at a time. */
#pragma once

#include "base/lock.h"
#include "preload/unwind/arch.h"

#define THREAD_NAME_SIZE 16
#define LABELS_SIZE 256

enum record_kind {
    RECORD_CPU,    /* weight: nanoseconds */
    RECORD_OBJECT, /* weight: bytes */
    RECORD_PADDING,
};

/* What libunwind needs to go on from where the fast walk stopped. */
struct snapshot {
    uint64_t registers[DWARF_REGISTER_COUNT];
    uint64_t known;       /* a bit for each register */
    uint64_t stack_start; /* the address of stack[0] */
    uint32_t stack_size;
    uint16_t first_frame; /* the frame that the registers belong to */
    bool after_call;
    _Alignas(8) uint8_t stack[];
};

/* Followed by the frames, the labels ("key\0value\0" pairs), and perhaps a snapshot. */
struct record {
    _Atomic uint32_t size; /* 0 until the record is whole */
    uint8_t kind;
    bool is_cut;
    bool has_snapshot;
    uint16_t frame_count;
    uint16_t labels_size;
    pid_t tid;
    int64_t weight;
    char thread_name[THREAD_NAME_SIZE];
    uint64_t frames[];
};

static inline char *record_labels(const struct record *record) {
    return (char *)(record->frames + record->frame_count);
}

static inline struct snapshot *record_snapshot(const struct record *record) {
    return (struct snapshot *)(record_labels(record) + roundup(record->labels_size, 8));
}

struct ring {
    _Atomic uint64_t head, tail; /* bytes ever reserved, and ever read */
    uint8_t *data;
    size_t size;  /* a power of two */
    futex_t wake; /* posted when the reader should not wait for its next round */
    _Atomic int64_t lost_ns, lost_objects;
};

/* size is a multiple of 8. NULL if the ring is full. */
struct record *ring_reserve(struct ring *ring, size_t size);
void ring_commit(struct record *record, size_t size);

/* Hands every whole record to visit, oldest first. */
void ring_drain(struct ring *ring, void (*visit)(const struct record *));

/* The reader, while nothing is sampled: gives the pages back. */
void ring_release(struct ring *ring);
