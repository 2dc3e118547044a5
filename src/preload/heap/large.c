#include "preload/heap/large.h"

#include "preload/heap/countdown.h"
#include "preload/heap/hook.h"
#include "preload/heap/large_cache.h"
#include "preload/sampler/threads.h"

static _Atomic size_t live_bytes, own_bytes;

static size_t whole_pages(size_t size) {
    return roundup(size, (size_t)getpagesize());
}

/* Counts a change of a block's size, which is 0 before its life and after it. */
static void count(bool is_ours, size_t old_size, size_t size) {
    live_bytes += size - old_size;
    if (is_ours)
        own_bytes += size - old_size;
}

static bool is_chosen(const struct large_block *block) {
    return !block->is_ours && countdown_chooses(block->size);
}

/* Without MAP_NORESERVE, so that the kernel refuses what it would refuse glibc. */
static char *map(size_t size, size_t alignment) {
    size_t page = getpagesize(), slack = MAX(alignment, page) - page;
    char *pages =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    size_t before = slack ? roundup((uintptr_t)pages, alignment) - (uintptr_t)pages : 0;
    if (before > 0)
        sys_call(SYS_munmap, pages, before);
    if (slack > before)
        sys_call(SYS_munmap, pages + before + size, slack - before);
    return pages + before;
}

void *large_allocate(size_t size, size_t alignment, bool zeroed) {
    KEEP_ERRNO;
    struct large_leaf *reserved = size < PTRDIFF_MAX ? large_table_reserve() : NULL;
    if (!reserved)
        return NULL;
    size = whole_pages(size);
    bool may_reuse = !working_for_us && alignment <= (size_t)getpagesize();
    char *pages = may_reuse ? large_cache_take(size) : NULL;
    if (pages && zeroed)
        memset(pages, 0, size);
    if (!pages)
        pages = map(size, alignment);
    if (!pages) {
        large_table_release(reserved);
        return NULL;
    }
    struct large_block *block = large_table_entry((uintptr_t)pages, reserved);
    block->size = size;
    block->is_ours = working_for_us;
    block->start = (uintptr_t)pages;
    live_watch(pages);
    count(block->is_ours, 0, size);
    return is_chosen(block) ? hook_sample(pages, size, SOURCE_MALLOC) : pages;
}

static bool resize_in_place(const struct large_block *block, size_t size) {
    uintptr_t start = block->start;
    size_t old_size = block->size;
    if (size < old_size)
        return sys_call(SYS_munmap, start + size, old_size - size) == 0;
    return large_cache_take_at(start + old_size, size - old_size) ||
           sys_call(SYS_mremap, start, old_size, size, 0) >= 0;
}

/* Returns the block's new entry, or NULL. */
static struct large_block *move(struct large_block *block, size_t size) {
    struct large_leaf *reserved = large_table_reserve();
    if (!reserved)
        return NULL;
    /* Another thread may get the old address, and so the entry, before the call returns. */
    bool is_ours = block->is_ours;
    size_t old_size = block->size;
    uintptr_t start = atomic_exchange(&block->start, 0);

    long moved = sys_call(SYS_mremap, start, old_size, size, MREMAP_MAYMOVE);
    if (moved >= 0) {
        live_unwatch((void *)start);
        start = moved;
        live_watch((void *)start);
    }

    block = large_table_entry(start, reserved);
    block->is_ours = is_ours;
    block->size = moved >= 0 ? size : old_size;
    block->start = start;
    return moved >= 0 ? block : NULL;
}

void *large_resize(struct large_block *block, size_t size) {
    if (size >= PTRDIFF_MAX)
        return NULL;
    size_t old_size = block->size;
    size = whole_pages(size);
    if (size == old_size)
        return (void *)block->start;
    KEEP_ERRNO;
    struct live_slot *sample = live_detach((void *)block->start);
    if (!resize_in_place(block, size))
        block = move(block, size);
    if (!block) {
        live_reattach(sample);
        return NULL;
    }
    void *pages = (void *)block->start;
    block->size = size;
    count(block->is_ours, old_size, size);
    hook_resample(sample, is_chosen(block) ? pages : NULL, size, SOURCE_MALLOC);
    return pages;
}

void large_free(struct large_block *block) {
    size_t size = block->size;
    bool is_ours = block->is_ours;
    uintptr_t start = atomic_exchange(&block->start, 0);
    live_unwatch((void *)start);
    count(is_ours, size, 0);
    if (is_ours)
        sys_call(SYS_munmap, start, size);
    else
        large_cache_put(start, size, live_bytes);
}

void large_add_stats(struct heap_stats *stats) {
    size_t own = own_bytes, live = MAX(live_bytes, own), kept = large_cache_size();
    stats->allocated += live;
    stats->active += live;
    stats->resident += live + kept;
    stats->dirty += kept;
    stats->own_allocated += own;
    stats->own_active += own;
    stats->large_allocated = live - own;
    stats->large_dirty = kept;
}

bool large_next(size_t *cursor, struct address_range *range) {
    for (const struct large_block *block; (block = large_table_next(cursor));) {
        uintptr_t start = block->start;
        *range = (struct address_range){start, start + block->size};
        if (start != 0 && !block->is_ours)
            return true;
    }
    return false;
}
