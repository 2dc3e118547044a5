#include "preload/heap/foreign.h"

#include <stdatomic.h>

#include "preload/heap/allocator.h"
#include "preload/heap/large.h"
#include "preload/heap/system.h"

/* glibc keeps the size of a block, with three flags, in the word before it. */
#define FLAGS ((size_t)7)
#define HAS_OWN_MAPPING 2

static struct allocator plain;

static bool is_foreign(const void *block) {
    return block && !large_find(block) && !system_may_have_given((uintptr_t)block);
}

static size_t size_word(const void *block) {
    return ((const size_t *)block)[-1];
}

static size_t checking_usable_size(void *block) {
    if (!is_foreign(block))
        return plain.malloc_usable_size(block);
    size_t header_words = size_word(block) & HAS_OWN_MAPPING ? 2 : 1;
    return (size_word(block) & ~FLAGS) - header_words * sizeof(size_t);
}

/* Nothing says which namespace a block is from, so one that lies in a heap stays allocated. */
static void checking_free(void *block) {
    if (!is_foreign(block)) {
        plain.free(block);
    } else if (size_word(block) & HAS_OWN_MAPPING) {
        const size_t *header = (const size_t *)block - 2;
        size_t padding = header[0];
        sys_call(SYS_munmap, (uintptr_t)header - padding, padding + (size_word(block) & ~FLAGS));
    }
}

static void *checking_realloc(void *block, size_t size) {
    if (!is_foreign(block))
        return plain.realloc(block, size);
    void *copy = size > 0 ? plain.malloc(size) : NULL;
    if (copy)
        memcpy(copy, block, MIN(size, checking_usable_size(block)));
    if (copy || size == 0)
        checking_free(block);
    return copy;
}

void foreign_expect_blocks(void) {
    static atomic_bool done;
    if (!allocator_choice.jemalloc.is_builtin || atomic_exchange(&done, true))
        return;
    plain = allocator;
    __atomic_store_n(&allocator.free, checking_free, __ATOMIC_RELEASE);
    __atomic_store_n(&allocator.realloc, checking_realloc, __ATOMIC_RELEASE);
    __atomic_store_n(&allocator.malloc_usable_size, checking_usable_size, __ATOMIC_RELEASE);
}
