/* Which allocator serves the program. Chosen once, inside its first allocation. */
#pragma once

#include <link.h>

#include "abi/heap.h"
#include "base/sys.h"
#include "settings/settings.h"

/* What the exported functions jump through. */
extern __attribute__((visibility("hidden"))) struct allocator allocator;

/* The jemalloc that serves the program: ours, or a shared library of its own. */
struct jemalloc {
    int (*mallctl)(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
    void (*stats_print)(void (*write)(void *, const char *), void *context, const char *options);
    uintptr_t code_start, code_end; /* of a shared one */
    bool is_builtin;
    bool can_sample;            /* its profiler is there, and calls our hook */
    bool keeps_totals;          /* and has running totals in its dumps */
    _Atomic bool takes_samples; /* of its blocks; otherwise we do */
};

struct allocator_choice {
    struct jemalloc jemalloc; /* mallctl is NULL if there is none */
    bool passes_through_us;
    bool is_glibc;
    bool is_in_front;      /* we sample in front of it (front.h) */
    bool program_profiles; /* it has turned on its own jemalloc's profiling, which must stay on */
    const struct link_map *provider; /* whose malloc the program calls without us */
    struct allocator next;           /* the first one behind ours */
    uint64_t sample_bytes;
    const char *name;
    const char *unavailable; /* why there is no heap profile and what to do, or NULL */
};

extern struct allocator_choice allocator_choice;

/* Passes every call on to the allocator that the program would have without us. */
void allocator_use_next(void);

/* Then: takes over from glibc, or keeps the program's allocator. Samples through jemalloc's
 * profiler if that works, and else in front of the allocator. */
void allocator_choose(const struct settings *settings);

static inline bool is_allocator_function(const char *name) {
#define MATCHES(type, function, ...) streq(name, #function) ||
    return ALLOCATOR_SIGNATURES(MATCHES) false;
#undef MATCHES
}
