/* What the core may know of the program's heap. */
#pragma once

#include "abi/frame.h"
#include "base/buffer.h"

/* X(type, name, parameters, arguments) for each function of the malloc family. */
// clang-format off
#define ALLOCATOR_SIGNATURES(X)                                                                    \
    X(void *, malloc, (size_t size), (size))                                                       \
    ALLOCATOR_SIGNATURES_BUT_MALLOC(X)
#define ALLOCATOR_SIGNATURES_BUT_MALLOC(X)                                                         \
    X(void, free, (void *block), (block))                                                          \
    X(void *, calloc, (size_t count, size_t size), (count, size))                                  \
    X(void *, realloc, (void *block, size_t size), (block, size))                                  \
    X(void *, memalign, (size_t alignment, size_t size), (alignment, size))                        \
    X(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size))                   \
    X(int, posix_memalign, (void **block, size_t alignment, size_t size), (block, alignment, size))\
    X(void *, valloc, (size_t size), (size))                                                       \
    X(void *, pvalloc, (size_t size), (size))                                                      \
    X(size_t, malloc_usable_size, (void *block), (block))                                          \
    X(int, malloc_trim, (size_t pad), (pad))
// clang-format on

struct allocator {
#define MEMBER(type, name, parameters, arguments) type(*name) parameters;
    ALLOCATOR_SIGNATURES(MEMBER)
#undef MEMBER
};

/* The whole stack of an allocation that a program's thread made for the profiler. No code is at
 * this address. */
#define HEAP_FRAME_OURS 2

struct heap_status {
    const char *allocator;
    const char *unavailable; /* why there is no heap profile, or NULL */
    bool keeps_live_stacks;  /* whole, even when the table of running totals is full */
    bool guesses_sizes;      /* a shared jemalloc samples, and does not always tell us the size */
    bool dump_has_totals;    /* for jemalloc's samples; all others are in heap_next_total() */
    bool active;             /* the user's setting */
    bool suspended;          /* paused by a guarded capture */
    bool from_start;         /* it has been active since the program started */
    bool totals_overflowed;  /* the table of running totals has had to shorten a stack */
    int64_t active_since_ns; /* of the real-time clock */
    int64_t paused_ns;       /* since then */
    uint64_t sample_bytes;
    const char *python_obstacle; /* why Python's small objects are not sampled, or NULL */
    size_t dropped_samples;      /* that found no room in our table of live blocks */
};

/* Without jemalloc, and for Python's small objects, these are estimates from the samples. */
struct heap_stats {
    size_t allocated, active, metadata, resident, retained, dirty;
    size_t own_allocated, own_active, own_dirty; /* the part that is our threads' */
    size_t large_allocated, large_dirty;         /* the program's part in mappings of its own */
    size_t early_allocated;                      /* the part from before jemalloc started */
    size_t python_allocated; /* the part of allocated, active and resident that is in its arenas */
    bool has_jemalloc;
};

/* Leaves only malloc's figures, and returns Python's. */
static inline size_t heap_stats_take_python(struct heap_stats *stats) {
    size_t bytes = stats->python_allocated;
    stats->allocated -= bytes;
    stats->active -= bytes;
    stats->resident -= bytes;
    stats->python_allocated = 0;
    return bytes;
}

struct heap_peak {
    struct buffer dump; /* empty if there is none yet */
    size_t bytes;
    int64_t time_ns;     /* of the real-time clock */
    int64_t paused_ns;   /* as in the status, at that time */
    size_t missed_bytes; /* a higher total, at which a dump would have held the program up; or 0 */
};

/* All that was ever allocated from one stack. */
struct heap_total {
    const uint64_t *frames;
    size_t frame_count;
    int64_t objects, bytes;
};
