#include "preload/heap/builtin.h"

#include <sys/auxv.h>

#include "preload/heap/control.h"
#include "preload/heap/foreign.h"
#include "preload/heap/hook.h"
#include "preload/heap/large.h"
#include "preload/heap/large_cache.h"

/* preload/heap/jemalloc.renames gives the archive's symbols these names. */
void *jemalloc_malloc(size_t size);
void *jemalloc_calloc(size_t count, size_t size);
void *jemalloc_realloc(void *pointer, size_t size);
void *jemalloc_memalign(size_t alignment, size_t size);
void jemalloc_free(void *pointer);
size_t jemalloc_malloc_usable_size(void *pointer);
size_t jemalloc_nallocx(size_t size, int flags);
int jemalloc_mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);
void jemalloc_malloc_stats_print(void (*write)(void *, const char *), void *context,
                                 const char *options);
extern const char *jemalloc_malloc_conf;
extern void (*jemalloc_malloc_message)(void *context, const char *text);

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
    return jemalloc_mallctl("arena." ALL_ARENAS ".purge", NULL, NULL, NULL, 0) == 0;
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

static void *builtin_malloc(size_t size) {
    if (unlikely(size >= LARGE_SIZE))
        return allocate_large(size, 0, false);
    return jemalloc_malloc(request(size));
}

static void *builtin_calloc(size_t count, size_t size) {
    if (__builtin_mul_overflow(count, size, &size))
        return or_no_memory(NULL);
    if (unlikely(size >= LARGE_SIZE))
        return allocate_large(size, 0, true);
    return jemalloc_calloc(1, request(size));
}

static __attribute__((noinline)) void free_any_kind(void *pointer) {
    struct large_block *block = large_find(pointer);
    if (block)
        large_free(block);
    else if (is_foreign(pointer))
        foreign_free(pointer);
    else
        jemalloc_free(pointer);
}

static void builtin_free(void *pointer) {
    if (unlikely(large_is_possible(pointer) || foreign_is_possible()))
        free_any_kind(pointer);
    else
        jemalloc_free(pointer);
}

static size_t builtin_usable_size(void *pointer) {
    if (is_foreign(pointer))
        return foreign_usable_size(pointer);
    const struct large_block *block = large_find(pointer);
    return block ? block->size : jemalloc_malloc_usable_size(pointer);
}

/* The block is large, is to be, or is foreign. The kernel cannot move one that is partly locked or
 * protected, so that too is copied. */
static __attribute__((noinline)) void *realloc_large(void *pointer, size_t size) {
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
    if (pointer)
        memcpy(copy, pointer, MIN(size, old_size));
    builtin_free(pointer);
    return copy;
}

static void *builtin_realloc(void *pointer, size_t size) {
    if (pointer && size == 0) {
        builtin_free(pointer);
        return NULL;
    }
    if (unlikely(size >= LARGE_SIZE || large_find(pointer) || is_foreign(pointer)))
        return realloc_large(pointer, size);
    return or_no_memory(jemalloc_realloc(pointer, request(size)));
}

static void *builtin_memalign(size_t alignment, size_t size) {
    if (alignment <= BLOCK_MIN)
        return builtin_malloc(size);
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    alignment = (size_t)1 << (64 - __builtin_clzl(alignment - 1));
    if (size >= LARGE_SIZE || alignment > ALIGNMENT_MAX)
        return allocate_large(MAX(size, LARGE_SIZE), alignment, false);
    /* Up to a page, jemalloc aligns by rounding the size up. */
    size_t unit = MIN(alignment, 4096);
    return or_no_memory(jemalloc_memalign(alignment, request(roundup(MAX(size, 1), unit))));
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

/* The user is to hear of a bad MALLOC_CONF. The page size is no fault of theirs. */
static void print_message(void *context, const char *text) {
    (void)context;
    if (!strstr(text, "system page size"))
        sys_call(SYS_write, STDERR_FILENO, text, strlen(text));
}

bool builtin_start(const char *options, struct jemalloc *jemalloc, struct allocator *functions) {
    jemalloc_malloc_conf = options;
    *jemalloc =
        (struct jemalloc){jemalloc_mallctl, jemalloc_malloc_stats_print, .is_builtin = true};
    *functions = (struct allocator){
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

    /* The first call starts it, and what libc allocates meanwhile must already come from it. It
     * refuses pages larger than it was built for before it gets that far. */
    size_t page, size = sizeof page;
    jemalloc_malloc_message = print_message;
    return jemalloc_mallctl("arenas.page", &page, &size, NULL, 0) == 0;
}

size_t builtin_block_size(size_t size) {
    return jemalloc_nallocx(size, 0);
}
