/* Where the resident memory is. Our threads. */
#pragma once

#include "base/error.h"

#define MEMORY_PARTS(X)                                                                            \
    X(live)                                                                                        \
    X(fragmentation) X(dirty) X(metadata) X(stacks) X(files) X(anonymous) X(profiler) X(unexplained)

struct memory {
    size_t resident; /* the kernel's figure, which the parts add up to */
#define MEMBER(name) size_t name;
    MEMORY_PARTS(MEMBER)
#undef MEMBER
    size_t cgroup_limit; /* 0 if there is none */
    const char *note;    /* or NULL */
};

int memory_measure(struct error *error, struct memory *memory);
