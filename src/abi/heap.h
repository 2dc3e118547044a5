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
    bool is_builtin, is_glibc;
    bool active;             /* the user's setting */
    bool suspended;          /* paused by a guarded capture */
    bool from_start;         /* it has been active since the program started */
    bool totals_overflowed;  /* the table of running totals has had to shorten a stack */
    int64_t active_since_ns; /* of the real-time clock */
    int64_t paused_ns;       /* since then */
    uint64_t sample_bytes;
};

struct heap_stats {
    size_t allocated, active, metadata, resident, retained, dirty;
    size_t own_allocated, own_active, own_dirty; /* the part that is our threads' */
    size_t large_allocated, large_dirty;         /* the program's part in mappings of its own */
};

struct heap_peak {
    struct buffer dump; /* empty if there is none yet */
    size_t bytes;
    int64_t time_ns; /* of the real-time clock */
};

/* All that was ever allocated from one stack. */
struct heap_total {
    const uint64_t *frames;
    size_t frame_count;
    int64_t objects, bytes;
};
