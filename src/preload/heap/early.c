#include "preload/heap/early.h"

#include <stdatomic.h>

#include "base/pages.h"

#define ALIGNMENT_MIN 16

/* The word before a block holds its size. */
static char *early_blocks;
static _Atomic size_t used, live;

/* Not static memory, in which a block would look like a variable of ours. */
void *early_prepare(void) {
    return early_blocks = pages_map(EARLY_SIZE);
}

bool is_early(const void *block) {
    return early_blocks && (uintptr_t)block - (uintptr_t)early_blocks < EARLY_SIZE;
}

void *early_allocate(size_t size, size_t alignment) {
    if (size > EARLY_SIZE || alignment > EARLY_SIZE)
        return NULL;
    size = roundup(size, ALIGNMENT_MIN);
    alignment = MAX(alignment, ALIGNMENT_MIN);
    uintptr_t first = (uintptr_t)early_blocks;
    size_t before = used, start;
    do {
        start = roundup(first + before + sizeof size, alignment) - first;
        if (start + size > EARLY_SIZE)
            return NULL;
    } while (!atomic_compare_exchange_weak(&used, &before, start + size));
    memcpy(early_blocks + start - sizeof size, &size, sizeof size);
    live += size;
    return early_blocks + start;
}

size_t early_usable_size(const void *block) {
    return ((const size_t *)block)[-1];
}

void early_free(const void *block) {
    live -= early_usable_size(block);
}

size_t early_live_bytes(void) {
    return live;
}
