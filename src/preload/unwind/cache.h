/* The unwind rules of the addresses seen, without a lock. Safe in a signal handler.
 *
 * An entry stores the rule, and a key XOR a scramble of the rule. Two writers can leave half of
 * each one's entry, which then matches no address and is a miss. */
#pragma once

#include <stdatomic.h>

#include "preload/unwind/cfi.h"
#include "preload/unwind/modules.h"

#define RULE_CACHE_BITS 11
#define RULE_CACHE_WAYS 4 /* one cache line */

struct rule_entry {
    _Atomic uint64_t check, rule;
};

struct rule_set {
    _Alignas(64) struct rule_entry ways[RULE_CACHE_WAYS];
};

/* For return addresses. The key is the frame. */
extern __attribute__((visibility("hidden"))) struct rule_set rule_cache[1 << RULE_CACHE_BITS];

static inline uint64_t rule_scramble(uint64_t word) {
    return __builtin_bswap64(word * UINT64_C(0x9e3779b97f4a7c15));
}

static inline struct rule_set *rule_cache_set(uintptr_t address) {
    return &rule_cache[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS)];
}

/* Returns the key. */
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

void rule_cache_put(uint64_t frame, union rule rule);

/* The same two for interrupted addresses. These seldom recur, but their neighbours do, so a rule is
 * kept for the span of code around the address that has it. */
uint64_t leaf_cache_get(uintptr_t address, union rule *rule);
void leaf_cache_put(uint64_t frame, union rule rule, struct cfi_span span);

/* In both. */
void rule_cache_forget(uintptr_t start, uintptr_t limit);

/* Takes the page faults now, so that signal handlers do not. */
void rule_cache_prefault(void);
