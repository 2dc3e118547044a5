#include "preload/heap/foreign.h"

#include "preload/heap/allocator.h"
#include "preload/heap/live.h"

/* glibc keeps the size of a block, with three flags, in the word before it. */
#define FLAGS ((size_t)7)
#define HAS_OWN_MAPPING 2

atomic_bool foreign_blocks_may_exist;

void foreign_expect_blocks(void) {
    foreign_blocks_may_exist = true;
    if (allocator_choice.jemalloc.is_builtin)
        live_watch_range(NULL, SIZE_MAX);
}

static size_t size_word(const void *block) {
    return ((const size_t *)block)[-1];
}

size_t foreign_usable_size(const void *block) {
    size_t header_words = size_word(block) & HAS_OWN_MAPPING ? 2 : 1;
    return (size_word(block) & ~FLAGS) - header_words * sizeof(size_t);
}

void foreign_free(void *block) {
    if (!(size_word(block) & HAS_OWN_MAPPING))
        return;
    const size_t *header = (const size_t *)block - 2;
    size_t padding = header[0];
    sys_call(SYS_munmap, (uintptr_t)header - padding, padding + (size_word(block) & ~FLAGS));
}
