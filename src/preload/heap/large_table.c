#include "preload/heap/large_table.h"
#include "base/pages.h"

/* The kernel gives out higher addresses only to those who ask for them. */
#define ENTRIES_MAX ((UINT64_C(1) << 48) / LARGE_SIZE)
#define LEAF_ENTRIES 16384

struct large_leaf {
    struct large_block entries[LEAF_ENTRIES];
};

static struct large_leaf *_Atomic leaves[ENTRIES_MAX / LEAF_ENTRIES] _bulky_;
static struct large_leaf *_Atomic spares[4];

struct large_block *large_table_find(uintptr_t start) {
    size_t index = start / LARGE_SIZE;
    struct large_leaf *leaf = index < ENTRIES_MAX ? leaves[index / LEAF_ENTRIES] : NULL;
    if (!leaf || start == 0)
        return NULL;
    struct large_block *block = &leaf->entries[index % LEAF_ENTRIES];
    return block->start == start ? block : NULL;
}

struct large_leaf *large_table_reserve(void) {
    for (size_t i = 0; i < ELEMENTSOF(spares); i++) {
        struct large_leaf *spare = atomic_exchange(&spares[i], NULL);
        if (spare)
            return spare;
    }
    return pages_map(sizeof(struct large_leaf));
}

void large_table_release(struct large_leaf *reserved) {
    for (size_t i = 0; i < ELEMENTSOF(spares); i++) {
        struct large_leaf *none = NULL;
        if (atomic_compare_exchange_strong(&spares[i], &none, reserved))
            return;
    }
    pages_unmap(reserved, sizeof *reserved);
}

struct large_block *large_table_entry(uintptr_t start, struct large_leaf *reserved) {
    size_t index = start / LARGE_SIZE;
    struct large_leaf *leaf = NULL;
    if (atomic_compare_exchange_strong(&leaves[index / LEAF_ENTRIES], &leaf, reserved))
        leaf = reserved;
    else
        large_table_release(reserved);
    return &leaf->entries[index % LEAF_ENTRIES];
}

struct large_block *large_table_next(size_t *cursor) {
    while (*cursor < ENTRIES_MAX) {
        struct large_leaf *leaf = leaves[*cursor / LEAF_ENTRIES];
        if (!leaf) {
            *cursor += LEAF_ENTRIES;
            continue;
        }
        struct large_block *block = &leaf->entries[(*cursor)++ % LEAF_ENTRIES];
        if (block->start != 0)
            return block;
    }
    return NULL;
}
