/* Blocks of another libc. dlmopen() gives each new namespace its own, whose blocks glibc's free()
 * mostly takes, and jemalloc's would crash on. Any thread, inside malloc. */
#pragma once

#include <stdatomic.h>

#include "preload/heap/early.h"
#include "preload/heap/large.h"
#include "preload/heap/system.h"

/* Before such a dlmopen(). */
void foreign_expect_blocks(void);

extern __attribute__((visibility("hidden"))) atomic_bool foreign_blocks_may_exist;

static inline bool is_foreign(const void *block) {
    return unlikely(foreign_blocks_may_exist) && block && !is_early(block) && !large_find(block) &&
           !system_may_have_given((uintptr_t)block);
}

size_t foreign_usable_size(const void *block);

/* Nothing says which namespace a block is from, so one that lies in a heap stays allocated. */
void foreign_free(void *block);
