#include "preload/heap/front.h"

THREAD_LOCAL bool front_is_inside;

/* The allocator's own functions, and those that we call: the same, or their shields. */
static struct allocator bare, next;

/* X(name, parameters, arguments, bytes) */
// clang-format off
#define ALLOCATING(X)                                                                              \
    X(malloc, (size_t size), (size), size)                                                         \
    X(calloc, (size_t count, size_t size), (count, size), front_array_size(count, size))           \
    X(memalign, (size_t alignment, size_t size), (alignment, size), size)                          \
    X(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)                     \
    X(valloc, (size_t size), (size), size)                                                         \
    X(pvalloc, (size_t size), (size), size)

ALLOCATING(FRONT_ALLOCATE)
FRONT_RESIZE(realloc, (void *block, size_t size), (block, size), size)
FRONT_FREE(free, (void *block), (block))

#define SHIELD(name, parameters, arguments, bytes) FRONT_SHIELD(void *, name, parameters, arguments)
ALLOCATING(SHIELD)
FRONT_SHIELD(void *, realloc, (void *block, size_t size), (block, size))
FRONT_SHIELD(int, posix_memalign, (void **block, size_t alignment, size_t size), (block, alignment, size))
// clang-format on

static int front_posix_memalign(void **block, size_t alignment, size_t size) {
    bool is_chosen = !countdown_passes(size) && front_chooses(size);
    int r = next.posix_memalign(block, alignment, size);
    if (r == 0 && is_chosen)
        hook_sample(*block, size, SOURCE_MALLOC);
    return r;
}

void front_start(struct allocator *functions, bool may_nest) {
    bare = next = *functions;
#define WRAP(name, ...)                                                                            \
    next.name = may_nest ? shielded_##name : bare.name;                                            \
    functions->name = front_##name;
    ALLOCATING(WRAP)
    WRAP(realloc)
    WRAP(posix_memalign)
#undef WRAP
    functions->free = front_free;
}
