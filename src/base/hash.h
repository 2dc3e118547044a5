/* Hashing, and an index from a hash to positions in an array that the caller keeps.
 * The hash functions are safe anywhere; the index allocates. */
#pragma once

#include "base/macro.h"

static inline uint64_t hash_mix(uint64_t hash, uint64_t word) {
    __uint128_t product =
        (__uint128_t)(hash ^ word ^ UINT64_C(0x2545f4914f6cdd1d)) * UINT64_C(0x9e3779b97f4a7c15);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size);

#define HASH_NONE UINT32_MAX

/* A zeroed index is empty. */
struct hash_index {
    struct hash_slot *slots;
    size_t capacity;
    size_t count;
};

void hash_index_done(struct hash_index *index);
int hash_index_add(struct hash_index *index, uint64_t hash, uint32_t position);

/* The next position that was added under this hash, or HASH_NONE. *cursor starts at 0. Hashes
 * collide, so the caller compares the item itself. */
uint32_t hash_index_next(const struct hash_index *index, uint64_t hash, size_t *cursor);
