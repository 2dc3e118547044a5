#include "preload/heap/large_cache.h"

#include <stdatomic.h>

#define BLOCK_MAX (32 * MIB)
#define RANGES_MAX 64
#define THREADS_COUNTED 8
#define TRIES 2000

static struct {
    struct address_range ranges[RANGES_MAX]; /* the oldest first; no two touch */
    size_t count;
    _Atomic size_t bytes;
} cache;

static _Atomic size_t largest_freed, freeing_threads;
static THREAD_LOCAL bool has_freed;

/* The thread that is using the cache, as the address of its has_freed. */
static bool *_Atomic user;

static bool enter(void) {
    for (int i = 0; i < TRIES; i++) {
        bool *nobody = NULL;
        if (!user && atomic_compare_exchange_strong(&user, &nobody, &has_freed))
            return true;
    }
    return false;
}

static void leave(void) {
    user = NULL;
}

static size_t size_of(struct address_range range) {
    return range.end - range.start;
}

static struct address_range remove_range(size_t i) {
    struct address_range range = cache.ranges[i];
    cache.count--;
    memmove(&cache.ranges[i], &cache.ranges[i + 1], (cache.count - i) * sizeof range);
    cache.bytes -= size_of(range);
    return range;
}

/* From the start of the range, so that the block can grow into the rest. */
static uintptr_t cut(size_t i, size_t size) {
    uintptr_t start = cache.ranges[i].start;
    cache.ranges[i].start += size;
    cache.bytes -= size;
    if (size_of(cache.ranges[i]) == 0)
        remove_range(i);
    return start;
}

void *large_cache_take(size_t size) {
    if (size > BLOCK_MAX || size > cache.bytes || !enter())
        return NULL;
    size_t best = 0, best_size = SIZE_MAX;
    for (size_t i = 0; i < cache.count; i++) {
        size_t available = size_of(cache.ranges[i]);
        if (available >= size && available < best_size) {
            best = i;
            best_size = available;
        }
    }
    uintptr_t start = best_size == SIZE_MAX ? 0 : cut(best, size);
    leave();
    return (void *)start;
}

bool large_cache_take_at(uintptr_t start, size_t size) {
    if (size > cache.bytes || !enter())
        return false;
    size_t i = 0;
    while (i < cache.count && cache.ranges[i].start != start)
        i++;
    bool found = i < cache.count && size_of(cache.ranges[i]) >= size;
    if (found)
        cut(i, size);
    leave();
    return found;
}

/* Returns the range that had to make room, which may be empty. */
static struct address_range add(struct address_range range) {
    for (size_t i = cache.count; i-- > 0;) {
        if (cache.ranges[i].end == range.start)
            range.start = remove_range(i).start;
        else if (cache.ranges[i].start == range.end)
            range.end = remove_range(i).end;
    }
    struct address_range dropped = {0};
    if (cache.count == RANGES_MAX)
        dropped = remove_range(0);
    cache.ranges[cache.count++] = range;
    cache.bytes += size_of(range);
    return dropped;
}

static void unmap(struct address_range range) {
    if (size_of(range) > 0)
        sys_call(SYS_munmap, range.start, size_of(range));
}

static void shrink_to(size_t limit) {
    while (cache.bytes > limit && enter()) {
        struct address_range dropped = {0};
        if (cache.bytes > limit) {
            size_t excess = roundup(cache.bytes - limit, (size_t)getpagesize());
            size_t size = MIN(excess, size_of(cache.ranges[0]));
            dropped.start = cut(0, size);
            dropped.end = dropped.start + size;
        }
        leave();
        unmap(dropped);
    }
}

void large_cache_put(uintptr_t start, size_t size, size_t live) {
    struct address_range dropped = {start, start + size};
    if (size <= largest_freed && enter()) {
        dropped = add(dropped);
        leave();
    } else if (size > largest_freed && size <= BLOCK_MAX) {
        largest_freed = size;
    }
    unmap(dropped);

    if (!has_freed)
        freeing_threads++;
    has_freed = true;
    /* glibc also keeps the holes between live blocks. */
    size_t holes = MIN(live / 4, 8 * largest_freed);
    shrink_to(2 * largest_freed * MIN(freeing_threads, THREADS_COUNTED) + holes);
}

bool large_cache_empty(void) {
    bool had_any = cache.bytes > 0;
    shrink_to(0);
    return had_any;
}

size_t large_cache_size(void) {
    return cache.bytes;
}

bool large_cache_next(size_t *cursor, struct address_range *range) {
    if (!enter())
        return false;
    bool found = *cursor < cache.count;
    if (found)
        *range = cache.ranges[(*cursor)++];
    leave();
    return found;
}

void large_cache_after_fork(void) {
    /* Another thread may have left it half changed. Its pages are then lost. */
    if (user && user != &has_freed) {
        cache.count = 0;
        cache.bytes = 0;
        leave();
    }
}
