/* Calling the mallctl of the jemalloc that serves the program. -ENOTSUP if there is none. */
#pragma once

#include "preload/heap/allocator.h"

static inline int mallctl_call(const char *name, void *old, size_t old_size, void *new,
                               size_t new_size) {
    if (!allocator_choice.jemalloc.mallctl)
        return -ENOTSUP;
    return -allocator_choice.jemalloc.mallctl(name, old, old ? &old_size : NULL, new, new_size);
}

#define GET(name, value) mallctl_call(name, &(value), sizeof(__typeof__(value)), NULL, 0)
#define SET(name, value) mallctl_call(name, NULL, 0, &(value), sizeof(__typeof__(value)))
