#include "preload/heap/objects.h"

#include "base/hash.h"
#include "preload/heap/allocator.h"
#include "preload/sampler/sample.h"

static struct allocator plain;
static _Atomic uint32_t block_size;

static THREAD_LOCAL struct {
    uint32_t left, chosen;
    uint64_t random;
    volatile bool is_sampling, has_parents_ring;
} mine;

/* One of each block, at a random place in it: a fixed stride would fall into step with a loop, and
 * see only one of its allocations. */
static __attribute__((noinline)) void start_block(void) {
    mine.left = MAX(block_size, 1);
    mine.random = hash_mix(mine.random ?: (uint64_t)now_ns(), (uintptr_t)&mine);
    mine.chosen = mine.random % mine.left;
}

static __attribute__((noinline)) void take_sample(size_t size) {
    bool was_sampling = mine.is_sampling;
    mine.is_sampling = true;
    sample_object(size);
    mine.is_sampling = was_sampling;
    if (mine.has_parents_ring && !was_sampling) {
        mine.has_parents_ring = false;
        sample_after_fork();
    }
}

static inline void count(size_t size) {
    if (unlikely(mine.left == 0))
        start_block();
    if (unlikely(--mine.left == mine.chosen))
        take_sample(size);
}

static void *counting_malloc(size_t size) {
    count(size);
    return plain.malloc(size);
}

static void *counting_calloc(size_t number, size_t size) {
    count(number * size);
    return plain.calloc(number, size);
}

static void *counting_realloc(void *pointer, size_t size) {
    if (size > 0)
        count(size);
    return plain.realloc(pointer, size);
}

static void *counting_memalign(size_t alignment, size_t size) {
    count(size);
    return plain.memalign(alignment, size);
}

static void *counting_aligned_alloc(size_t alignment, size_t size) {
    count(size);
    return plain.aligned_alloc(alignment, size);
}

static int counting_posix_memalign(void **pointer, size_t alignment, size_t size) {
    count(size);
    return plain.posix_memalign(pointer, alignment, size);
}

int objects_set_interval(uint32_t interval) {
    if (!allocator_choice.passes_through_us)
        return interval ? -ENOTSUP : 0;
    if (interval == block_size)
        return 0;
    int r = interval ? sample_prepare() : 0;
    if (r < 0)
        return r;
    if (!plain.malloc)
        plain = allocator;
    block_size = interval;
#define SWAP(function)                                                                             \
    __atomic_store_n(&allocator.function, interval ? counting_##function : plain.function,         \
                     __ATOMIC_RELEASE)
    SWAP(malloc);
    SWAP(calloc);
    SWAP(realloc);
    SWAP(memalign);
    SWAP(aligned_alloc);
    SWAP(posix_memalign);
#undef SWAP
    return 0;
}

bool objects_after_fork(void) {
    objects_set_interval(0);
    return mine.has_parents_ring = mine.is_sampling;
}
