/* jemalloc's heap_v2 dumps, stack by stack, for callers that place addresses themselves. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

enum heap_value {
    HEAP_ALLOC_OBJECTS,
    HEAP_ALLOC_SPACE,
    HEAP_INUSE_OBJECTS,
    HEAP_INUSE_SPACE,
    HEAP_VALUE_COUNT,
};

/* addresses: leaf first, as in the file. values: unbiased. A negative result ends the scan. */
typedef int heap_stack_fn(void *context, const uint64_t *addresses, size_t count,
                          const int64_t values[HEAP_VALUE_COUNT]);

/* A dump with a header and no stack is valid: nothing sampled is alive. */
int heap_dump_scan(const char *text, size_t size, heap_stack_fn *visit, void *context,
                   struct error *error, uint64_t *sample_bytes);

/* Gives an empty profile the four types, inuse_space as its default, and the period. */
void heap_profile_init(struct profile *profile, uint64_t sample_bytes);

/* The name of a value's type, such as "inuse_space". */
const char *heap_value_name(enum heap_value value);

/* By how much readers multiply both numbers of a record: 1/(1-exp(-(bytes/objects)/N)), the inverse
 * of the chance that an object of that size is sampled. 0 if either number is. */
double heap_scale(double objects, double bytes, uint64_t sample_bytes);
