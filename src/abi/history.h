/* The history: what the program did in the last minutes, as the preload keeps it.
 *
 * Its times are of HISTORY_CLOCK, which never steps. Events lie in segments, each of which holds
 * the stacks and threads that its own events refer to, so that it can be dropped alone. */
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "abi/sample.h"

#define HISTORY_CLOCK CLOCK_BOOTTIME

#define HISTORY_SEGMENTS_MAX 28
#define HISTORY_SEGMENT_WORDS 65536 /* of 8 bytes, so that 16 bits can point at any */
#define HISTORY_POINTS_MAX 2048

/* A stack is a chain of blocks of up to so many frames, which stacks with the same callers share.
 */
#define HISTORY_BLOCK_FRAMES 8

#define HISTORY_WALL_PERIOD INT64_C(1000000000)

enum history_part {
    HISTORY_CPU,
    HISTORY_ALLOCS,
    HISTORY_WALL,
    HISTORY_PART_COUNT
};

/* Its words are frames, leaf first; or a struct history_thread, without its unused labels. */
struct history_block {
    uint16_t parent; /* the word at which the block of the callers starts, or 0 */
    uint16_t word_count;
    uint32_t hash;
    uint64_t words[];
};

struct history_thread {
    int32_t tid;
    uint32_t labels_size;
    char name[THREAD_NAME_SIZE];
    char labels[EVENT_LABELS_SIZE];
};

struct history_event {
    _Atomic int64_t time_ns; /* 0 until the event is whole; for wall time, the end of its span */
    int64_t amount;          /* nanoseconds, or bytes */
    float count;             /* of periods, or of objects */
    uint16_t stack, thread;  /* the words at which their blocks start */
};

/* A segment as it stood at one moment. Blocks fill it from the start, and events from the end. */
struct history_segment {
    const uint64_t *words; /* HISTORY_SEGMENT_WORDS of them */
    uint32_t blocks_start, blocks_end, event_count;
    enum history_part part;
    uint64_t serial; /* no other segment of this process has had it */
};

static inline struct history_event *history_event_at(const uint64_t *words, size_t number) {
    return (struct history_event *)(words + HISTORY_SEGMENT_WORDS) - 1 - number;
}

/* Noted about once a second while the program runs, and not while it is idle. */
struct history_point {
    int64_t time_ns;
    int64_t resident_bytes, heap_bytes; /* -1 if not known */
    /* These only grow. The last is how long guarded captures have paused heap sampling. */
    int64_t cpu_ns, allocated_bytes, heap_paused_ns;
};

struct history_status {
    int64_t window_ns, cpu_period_ns;
    const char *unavailable; /* why there is no history at all, or NULL */
    struct history_part_status {
        const char *unavailable;
        int64_t held_since;
        bool shortened; /* for want of memory, it starts later than the window does */
    } parts[HISTORY_PART_COUNT];
    int64_t started_ns;
};
