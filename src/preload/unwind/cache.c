#include "preload/unwind/cache.h"

#define LEAF_CACHE_BITS 8
#define LEAF_BLOCK_SIZE ((uintptr_t)1024)

struct rule_set rule_cache[1 << RULE_CACHE_BITS] _bulky_;

/* A span lies within one block of code. Its key is its start, with its size in place of a tag. */
static struct rule_set leaf_cache[1 << LEAF_CACHE_BITS] _bulky_;

static atomic_bool ever_used;

static void store(struct rule_entry *entry, uint64_t key, union rule rule) {
    atomic_store_explicit(&entry->rule, rule.word, memory_order_relaxed);
    atomic_store_explicit(&entry->check, key ^ rule_scramble(rule.word), memory_order_relaxed);
}

/* The oldest entry goes. */
static void push(struct rule_set *set, uint64_t key, union rule rule) {
    if (!atomic_load_explicit(&ever_used, memory_order_relaxed))
        ever_used = true;
    for (size_t way = RULE_CACHE_WAYS - 1; way > 0; way--) {
        union rule older;
        uint64_t older_key = rule_entry_load(&set->ways[way - 1], &older);
        store(&set->ways[way], older_key, older);
    }
    store(&set->ways[0], key, rule);
}

_hot_ void rule_cache_put(uint64_t frame, union rule rule) {
    push(rule_cache_set(frame_address(frame)), frame, rule);
}

static struct rule_set *leaf_cache_set(uintptr_t address) {
    uint64_t hash = address / LEAF_BLOCK_SIZE * UINT64_C(0x9e3779b97f4a7c15);
    return &leaf_cache[hash >> (64 - LEAF_CACHE_BITS)];
}

_hot_ uint64_t leaf_cache_get(uintptr_t address, union rule *rule) {
    struct rule_set *set = leaf_cache_set(address);
    for (size_t i = 0; i < RULE_CACHE_WAYS; i++) {
        uint64_t key = rule_entry_load(&set->ways[i], rule);
        if (address - frame_address(key) < frame_tag(key) && frame_tag(key) <= LEAF_BLOCK_SIZE)
            return address;
    }
    return 0;
}

_hot_ void leaf_cache_put(uint64_t frame, union rule rule, struct cfi_span span) {
    if (frame_tag(frame) != 0)
        return;
    uintptr_t block = frame & -LEAF_BLOCK_SIZE;
    uintptr_t start = MAX(span.start, block), end = MIN(span.end, block + LEAF_BLOCK_SIZE);
    push(leaf_cache_set(frame), start | (end - start) << ADDRESS_BITS, rule);
}

static void forget(struct rule_set *sets, size_t count, uintptr_t start, uintptr_t limit) {
    for (size_t i = 0; ever_used && i < count; i++)
        for (size_t way = 0; way < RULE_CACHE_WAYS; way++) {
            union rule rule;
            uintptr_t address = frame_address(rule_entry_load(&sets[i].ways[way], &rule));
            if (address >= start && address < limit)
                store(&sets[i].ways[way], 0, (union rule){0});
        }
}

void rule_cache_forget(uintptr_t start, uintptr_t limit) {
    forget(rule_cache, ELEMENTSOF(rule_cache), start, limit);
    forget(leaf_cache, ELEMENTSOF(leaf_cache), start, limit);
}

static void prefault(struct rule_set *sets, size_t count) {
    for (size_t i = 0; i < count; i += 4096 / sizeof *sets)
        atomic_fetch_add_explicit(&sets[i].ways[0].rule, 0, memory_order_relaxed);
}

void rule_cache_prefault(void) {
    prefault(rule_cache, ELEMENTSOF(rule_cache));
    prefault(leaf_cache, ELEMENTSOF(leaf_cache));
}
