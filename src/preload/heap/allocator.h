/* Which allocator serves the program. Chosen once, inside its first allocation. */
#pragma once

#include "base/sys.h"

/* X(type, name, parameters, arguments) for each function of the family. */
// clang-format off
#define ALLOCATOR_SIGNATURES(X)                                                                    \
    X(void *, malloc, (size_t size), (size))                                                       \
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

/* What the exported functions jump through. */
extern __attribute__((visibility("hidden"))) struct allocator allocator;

/* The jemalloc that serves the program: ours, or a shared library of its own. */
struct jemalloc {
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
    void (*stats_print)(void (*write)(void *, const char *), void *context, const char *options);
    uintptr_t code_start, code_end; /* of a shared one */
    bool is_builtin;
};

struct allocator_choice {
    struct jemalloc jemalloc; /* mallctl is NULL if there is none */
    bool passes_through_us;
    bool is_glibc;
    const char *name;
    const char *unavailable; /* why there is no heap profile and what to do, or NULL */
};

extern struct allocator_choice allocator_choice;

/* Passes every call on to the allocator that the program would have without us. */
void allocator_use_next(void);

/* Then: takes over from glibc, or turns on profiling in the program's jemalloc, or steps aside. */
void allocator_choose(bool profile, bool active, uint64_t sample_bytes);
