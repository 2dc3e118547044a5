#include "preload/unwind/cache.h"

struct rule_set rule_cache[1 << RULE_CACHE_BITS];

static atomic_bool ever_used;

static void store(struct rule_entry *entry, uint64_t frame, union rule rule) {
    atomic_store_explicit(&entry->rule, rule.word, memory_order_relaxed);
    atomic_store_explicit(&entry->check, frame ^ rule_scramble(rule.word), memory_order_relaxed);
}

void rule_cache_put(uint64_t frame, union rule rule, bool is_return) {
    struct rule_entry *ways = rule_cache_set(frame_address(frame))->ways;
    if (!atomic_load_explicit(&ever_used, memory_order_relaxed))
        ever_used = true;

    /* Return addresses queue through every way but the last, which is for the others. */
    size_t way = RULE_CACHE_WAYS - 1;
    if (is_return)
        for (way--; way > 0; way--) {
            union rule older;
            uint64_t older_frame = rule_entry_load(&ways[way - 1], &older);
            store(&ways[way], older_frame, older);
        }
    store(&ways[way], frame, rule);
}

void rule_cache_forget(uintptr_t start, uintptr_t limit) {
    for (size_t i = 0; ever_used && i < ELEMENTSOF(rule_cache); i++)
        for (size_t way = 0; way < RULE_CACHE_WAYS; way++) {
            union rule rule;
            uintptr_t address = frame_address(rule_entry_load(&rule_cache[i].ways[way], &rule));
            if (address >= start && address < limit)
                store(&rule_cache[i].ways[way], 0, (union rule){0});
        }
}

void rule_cache_prefault(void) {
    for (size_t i = 0; i < ELEMENTSOF(rule_cache); i += 4096 / sizeof *rule_cache)
        atomic_fetch_add_explicit(&rule_cache[i].ways[0].rule, 0, memory_order_relaxed);
}
