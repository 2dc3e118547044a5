/* Two values, summed for each origin, in bounded memory. Our threads, one at a time. */
#pragma once

#include "base/hash.h"
#include "core/collect/event.h"

#define SUMS_SIZE_MAX (32 * MIB)

struct sum {
    struct origin origin;
    int64_t values[2];
};

/* A zeroed table is empty. */
struct sums {
    struct sum *items;
    size_t count, capacity;
    struct hash_index index;
    size_t size;     /* in bytes, with the stacks and labels that it keeps in the store */
    int64_t lost[2]; /* values for which there was no room */
    bool shortened;  /* it was nearly full, and kept only the innermost frames of new stacks */
};

void sums_done(struct sums *sums);

#define SUM_NONE UINT32_MAX

/* Returns the position of the sum that took the values, or SUM_NONE if they are lost. */
uint32_t sums_add(struct sums *sums, const struct origin *origin, const int64_t values[2]);

/* The table as it stands, to be read while the original grows. The copy borrows the stacks and
 * labels of the original, which must outlive it, and is ended by freeing its items. */
int sums_copy(const struct sums *sums, struct sums *copy);
