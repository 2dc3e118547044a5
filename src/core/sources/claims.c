#include "core/sources/claims.h"

#include <dlfcn.h>

#include "abi/host.h"
#include "base/array.h"
#include "base/sys.h"

/* From glibc's malloc: the heap of a thread's arena has this size and alignment, and the size word
 * of a block with a mapping of its own ends in these bits. */
#define GLIBC_HEAP_SIZE (64 * MIB)
#define GLIBC_IS_MMAPPED 2

void claims_done(struct claims *claims) {
    free(claims->items);
    *claims = (struct claims){0};
}

int claims_of_program(struct claims *out) {
    for (uintptr_t after = 0; after != UINTPTR_MAX;) {
        int r = ARRAY_RESERVE(out->items, out->capacity, out->count + MAPPINGS_BATCH);
        if (r < 0)
            return r;
        out->count += host->mappings_copy(&after, out->items + out->count);
    }
    return 0;
}

static void add_range(void *context, struct address_range range) {
    struct claims *claims = context;
    if (ARRAY_RESERVE(claims->items, claims->capacity, claims->count + 1) < 0)
        claims->failed = true;
    else if (range.start < range.end)
        claims->items[claims->count++] = (struct seen_mapping){range};
}

static int compare_starts(const void *left, const void *right) {
    const struct seen_mapping *a = left, *b = right;
    return (a->range.start > b->range.start) - (a->range.start < b->range.start);
}

static int sort_and_join(struct claims *claims) {
    if (claims->failed)
        return -ENOMEM;
    qsort(claims->items, claims->count, sizeof *claims->items, compare_starts);
    size_t count = 0;
    for (size_t i = 0; i < claims->count; i++) {
        struct address_range range = claims->items[i].range;
        if (count > 0 && range.start <= claims->items[count - 1].range.end)
            claims->items[count - 1].range.end = MAX(claims->items[count - 1].range.end, range.end);
        else
            claims->items[count++].range = range;
    }
    claims->count = count;
    return 0;
}

struct address_range claims_object_at(uintptr_t address) {
    struct dl_find_object found;
    size_t page = getpagesize();
    if (_dl_find_object((void *)address, &found) != 0)
        return (struct address_range){0};
    return (struct address_range){(uintptr_t)found.dlfo_map_start,
                                  ((uintptr_t)found.dlfo_map_end + page - 1) & -page};
}

int claims_add_own(struct claims *claims) {
    /* An object's zeroed variables are anonymous memory. */
    add_range(claims, claims_object_at(host->code.start));
    add_range(claims, claims_object_at((uintptr_t)claims_add_own));
    host->mappings_visit_own(add_range, claims);
    return sort_and_join(claims);
}

static size_t own_stack_size(void) {
    pthread_attr_t attributes;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &size);
        pthread_attr_destroy(&attributes);
    }
    return size;
}

static bool is_programs_stack(struct address_range range) {
    for (size_t slot = 0, count = host->thread_slots(); slot < count; slot++) {
        struct thread_info thread;
        host->thread_describe(slot, &thread);
        if (thread.tid != 0 && thread.stack.start < range.end && thread.stack.end > range.start)
            return true;
    }
    return false;
}

/* glibc keeps the stacks of our threads that have ended. They are told by their size and guard. */
int claims_add_own_stacks(const struct smaps *smaps, struct claims *claims) {
    struct own_thread_info own[OWN_THREADS_MAX];
    size_t own_count = host->own_threads(own), size = own_stack_size();
    for (size_t i = 1; i < smaps->count; i++) {
        const struct maps_line *guard = &smaps->regions[i - 1].line,
                               *line = &smaps->regions[i].line;
        if (guard->readable || guard->end != line->start || line->end - line->start < size)
            continue;
        struct address_range stack = {line->start - getpagesize(), line->start + size};
        bool is_ours = stack.end == line->end && guard->end - guard->start <= 64 * KIB &&
                       !is_programs_stack(stack);
        for (size_t j = 0; j < own_count; j++)
            is_ours |= own[j].stack >= stack.start && own[j].stack < stack.end;
        if (is_ours)
            add_range(claims, stack);
    }
    return sort_and_join(claims);
}

const struct seen_mapping *claims_find(const struct claims *claims, uintptr_t address) {
    size_t low = 0, high = claims->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (claims->items[middle].range.end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low < claims->count ? &claims->items[low] : NULL;
}

size_t claims_glibc_size(uintptr_t address) {
    union {
        struct {
            size_t previous_size, size;
        } block;
        struct {
            uintptr_t arena, previous;
            size_t size, writable_size;
        } heap;
    } header = {.heap = {0}};
    size_t page = getpagesize();
    if (memory_copy(&header, address, sizeof header) != sizeof header)
        return 0;
    if (header.block.previous_size == 0 && header.block.size % page == GLIBC_IS_MMAPPED)
        return header.block.size - GLIBC_IS_MMAPPED;
    bool is_heap = address % GLIBC_HEAP_SIZE == 0 && header.heap.arena % GLIBC_HEAP_SIZE < page &&
                   header.heap.size > 0 && header.heap.size <= header.heap.writable_size &&
                   header.heap.writable_size <= GLIBC_HEAP_SIZE;
    return is_heap ? GLIBC_HEAP_SIZE : 0;
}
