/* Chooses the allocations that we sample ourselves: each thread counts bytes down from a random
 * number. A block of size s is chosen with chance 1 - exp(-s/N), as by jemalloc.
 * Inside malloc, on any thread. */
#pragma once

#include "base/sys.h"

extern __attribute__((visibility("hidden"))) THREAD_LOCAL size_t countdown_bytes;

/* The fast path. False, with nothing counted, if countdown_chooses() has to decide. */
static inline bool countdown_passes(size_t size) {
    if (unlikely(size > countdown_bytes))
        return false;
    countdown_bytes -= size;
    return true;
}

/* Counts that many bytes, but says yes only with the chance of the first `part` of them. */
bool countdown_chooses_part(size_t size, size_t part);

/* Counts an allocation, and says whether to sample it. */
static inline bool countdown_chooses(size_t size) {
    return countdown_chooses_part(size, size);
}

/* How many blocks of this size a sample stands for: the inverse of its chance. */
double countdown_weight(size_t size);

void countdown_init(uint64_t sample_bytes);
void countdown_set_sampling(bool on);
bool countdown_is_sampling(void);
void countdown_after_fork(void);
