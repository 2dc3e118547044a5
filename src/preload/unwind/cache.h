/* The unwind rule for each address seen, without a lock. Safe in a signal handler.
 *
 * An entry stores the rule, and the frame XOR a scramble of the rule. Two writers can leave half of
 * each one's entry, which then matches no address and is a miss. */
#pragma once

#include <stdatomic.h>

#include "preload/unwind/cfi.h"
#include "preload/unwind/modules.h"

#define RULE_CACHE_BITS 12
#define RULE_CACHE_WAYS 4 /* one cache line */

struct rule_entry {
    _Atomic uint64_t check, rule;
};

struct rule_set {
    _Alignas(64) struct rule_entry ways[RULE_CACHE_WAYS];
};

extern __attribute__((visibility("hidden"))) struct rule_set rule_cache[1 << RULE_CACHE_BITS];

static inline uint64_t rule_scramble(uint64_t word) {
    return __builtin_bswap64(word * UINT64_C(0x9e3779b97f4a7c15));
}

static inline struct rule_set *rule_cache_set(uintptr_t address) {
    return &rule_cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS)];
}

/* Returns the frame that the entry is for. */
static inline uint64_t rule_entry_load(struct rule_entry *entry, union rule *rule) {
    rule->word = atomic_load_explicit(&entry->rule, memory_order_relaxed);
    return atomic_load_explicit(&entry->check, memory_order_relaxed) ^ rule_scramble(rule->word);
}

/* The address with its tag, or 0 on a miss. */
static inline uint64_t rule_cache_get(uintptr_t address, union rule *rule) {
    struct rule_set *set = rule_cache_set(address);
    for (size_t i = 0; i < RULE_CACHE_WAYS; i++) {
        uint64_t frame = rule_entry_load(&set->ways[i], rule);
        if (frame_address(frame) == address)
            return frame;
    }
    return 0;
}

/* Interrupted addresses seldom recur, so they do not push out return addresses, which do. */
void rule_cache_put(uint64_t frame, union rule rule, bool is_return);
void rule_cache_forget(uintptr_t start, uintptr_t limit);

/* Takes the page faults now, so that signal handlers do not. */
void rule_cache_prefault(void);
