#include "preload/heap/builtin.h"

#include <sys/auxv.h>

#include "preload/heap/builtin_api.h"
#include "preload/heap/builtin_start.h"
#include "preload/heap/control.h"
#include "preload/heap/countdown.h"
#include "preload/heap/early.h"
#include "preload/heap/foreign.h"
#include "preload/heap/hook.h"
#include "preload/heap/large.h"
#include "preload/heap/large_cache.h"
#include "preload/heap/mallctl.h"

/* glibc aligns every block to 16; jemalloc aligns those of up to 8 bytes to 8. */
#define BLOCK_MIN 16

/* For more, jemalloc would keep as many addresses as the alignment. */
#define ALIGNMENT_MAX (16 * MIB)

static inline size_t request(size_t size) {
    return hook_request_size = MAX(size, BLOCK_MIN);
}

/* Gives back what is kept for reuse, and returns whether that worked. */
static bool release_free_pages(void) {
    KEEP_ERRNO;
    large_cache_empty();
    return builtin_is_put_off() ||
           mallctl_call("arena." ALL_ARENAS ".purge", NULL, 0, NULL, 0) == 0;
}

static void *or_no_memory(void *block) {
    if (!block)
        errno = ENOMEM;
    return block;
}

static __attribute__((noinline)) void *allocate_large(size_t size, size_t alignment, bool zeroed) {
    void *block = large_allocate(size, alignment, zeroed);
    if (!block && release_free_pages())
        block = large_allocate(size, alignment, zeroed);
    return or_no_memory(block);
}

/* A sample counts by the size of its block. This is at least that, and quicker to work out. */
static inline size_t block_size_bound(size_t size) {
    return size + size / 4 + BLOCK_MIN;
}

/* The fast path: jemalloc runs, and the block is neither large nor a sample. */
static inline bool is_plain(size_t size) {
    return likely(size < atomic_load_explicit(&builtin_direct_limit, memory_order_acquire)) &&
           countdown_passes(block_size_bound(size));
}

/* The size of the block if it is to be a sample of ours, or else 0. */
static size_t sampled_size(size_t size) {
    if (countdown_passes(block_size_bound(size)))
        return 0;
    size_t block_size = builtin_block_size(MAX(size, BLOCK_MIN));
    bool is_chosen = countdown_chooses_part(block_size_bound(size), block_size);
    return is_chosen && !allocator_choice.jemalloc.takes_samples ? block_size : 0;
}

static void *sample_block(void *block, size_t size) {
    hook_sample(block, size, SOURCE_MALLOC);
    heap_hand_over_if_full();
    return block;
}

/* If jemalloc could not start, glibc's malloc has all the small blocks but the early ones. */
static void *allocate_from_glibc(size_t size, size_t alignment, bool zeroed) {
    bool is_chosen = countdown_chooses(size);
    const struct allocator *glibc = &allocator_choice.next;
    void *block = zeroed ? glibc->calloc(1, size) : glibc->memalign(alignment, size);
    return is_chosen ? hook_sample(block, size, SOURCE_MALLOC) : block;
}

/* Every case. The alignment is 0 or a power of two. */
static __attribute__((noinline)) void *allocate_any_kind(size_t size, size_t alignment,
                                                         bool zeroed) {
    if (size >= LARGE_SIZE || alignment > ALIGNMENT_MAX)
        return allocate_large(MAX(size, LARGE_SIZE), alignment, zeroed);
    /* Up to a page, jemalloc aligns by rounding the size up. */
    size = roundup(MAX(size, 1), MAX(MIN(alignment, 4096), BLOCK_MIN));
    void *block = builtin_is_put_off() ? early_allocate(size, alignment) : NULL;
    if (block)
        return countdown_chooses(size) ? hook_sample(block, size, SOURCE_MALLOC) : block;
    if (!builtin_start())
        return allocate_from_glibc(size, alignment, zeroed);
    size_t sampled = sampled_size(size);
    if (alignment != 0)
        block = jemalloc_memalign(alignment, request(size));
    else
        block = zeroed ? jemalloc_calloc(1, request(size)) : jemalloc_malloc(request(size));
    return or_no_memory(sampled ? sample_block(block, sampled) : block);
}

static void *builtin_malloc(size_t size) {
    return is_plain(size) ? jemalloc_malloc(request(size)) : allocate_any_kind(size, 0, false);
}

static void *builtin_calloc(size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size))
        return or_no_memory(NULL);
    return is_plain(size) ? jemalloc_calloc(1, request(size)) : allocate_any_kind(size, 0, true);
}

static __attribute__((noinline)) void free_any_kind(void *pointer) {
    struct large_block *block = large_find(pointer);
    live_remove(pointer);
    if (block)
        large_free(block);
    else if (is_early(pointer))
        early_free(pointer);
    else if (builtin_has_failed())
        allocator_choice.next.free(pointer);
    else if (is_foreign(pointer))
        foreign_free(pointer);
    else
        jemalloc_free(pointer);
}

/* The filter watches every block that is not jemalloc's. */
static void builtin_free(void *pointer) {
    if (live_may_hold(pointer))
        free_any_kind(pointer);
    else
        jemalloc_free(pointer);
}

static size_t builtin_usable_size(void *pointer) {
    if (!pointer)
        return 0;
    if (is_early(pointer))
        return early_usable_size(pointer);
    const struct large_block *block = large_find(pointer);
    if (block)
        return block->size;
    if (is_foreign(pointer) || builtin_has_failed())
        return foreign_usable_size(pointer);
    return jemalloc_malloc_usable_size(pointer);
}

/* The block is not jemalloc's, or is to be large. The kernel cannot move one that is partly locked
 * or protected, so that too is copied. */
static void *realloc_elsewhere(void *pointer, size_t size) {
    struct large_block *block = large_find(pointer);
    if (block && size >= LARGE_SIZE) {
        void *resized = large_resize(block, size);
        if (!resized && release_free_pages())
            resized = large_resize(block, size);
        if (resized)
            return resized;
    }
    size_t old_size = builtin_usable_size(pointer);
    void *copy = builtin_malloc(size);
    if (!copy)
        return size <= old_size ? pointer : NULL;
    memcpy(copy, pointer, MIN(size, old_size));
    builtin_free(pointer);
    return copy;
}

static __attribute__((noinline)) void *realloc_any_kind(void *pointer, size_t size) {
    if (size >= LARGE_SIZE || large_find(pointer) || is_early(pointer) || is_foreign(pointer) ||
        builtin_has_failed())
        return realloc_elsewhere(pointer, size);
    size_t sampled = sampled_size(size);
    struct live_slot *old = live_detach(pointer);
    void *block = jemalloc_realloc(pointer, request(size));
    if (block)
        hook_resample(old, sampled ? block : NULL, sampled, SOURCE_MALLOC);
    else
        live_reattach(old);
    if (sampled)
        heap_hand_over_if_full();
    return or_no_memory(block);
}

static void *builtin_realloc(void *pointer, size_t size) {
    if (!pointer)
        return builtin_malloc(size);
    if (size == 0) {
        builtin_free(pointer);
        return NULL;
    }
    if (!live_may_hold(pointer) && is_plain(size))
        return or_no_memory(jemalloc_realloc(pointer, request(size)));
    return realloc_any_kind(pointer, size);
}

static void *builtin_memalign(size_t alignment, size_t size) {
    if (alignment <= BLOCK_MIN)
        return builtin_malloc(size);
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    return allocate_any_kind(size, (size_t)1 << (64 - __builtin_clzl(alignment - 1)), false);
}

static int builtin_posix_memalign(void **pointer, size_t alignment, size_t size) {
    if (alignment < sizeof(void *) || !powerof2(alignment))
        return EINVAL;
    void *block = builtin_memalign(alignment, size);
    if (block)
        *pointer = block;
    return block ? 0 : ENOMEM;
}

static void *builtin_valloc(size_t size) {
    return builtin_memalign(getauxval(AT_PAGESZ), size);
}

static void *builtin_pvalloc(size_t size) {
    size_t page = getauxval(AT_PAGESZ);
    return builtin_valloc(size < SIZE_MAX / 2 ? roundup(size, page) : size);
}

static int builtin_trim(size_t pad) {
    (void)pad;
    return release_free_pages();
}

const struct allocator builtin_functions = {
    .malloc = builtin_malloc,
    .free = builtin_free,
    .calloc = builtin_calloc,
    .realloc = builtin_realloc,
    .memalign = builtin_memalign,
    .aligned_alloc = builtin_memalign,
    .posix_memalign = builtin_posix_memalign,
    .valloc = builtin_valloc,
    .pvalloc = builtin_pvalloc,
    .malloc_usable_size = builtin_usable_size,
    .malloc_trim = builtin_trim,
};

size_t builtin_block_size(size_t size) {
    return jemalloc_nallocx(size, 0);
}
