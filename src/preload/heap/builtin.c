#include "preload/heap/builtin.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/auxv.h>

#include "base/number.h"
#include "preload/heap/control.h"
#include "preload/heap/hook.h"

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

#define STARTING_SIZE (400 * KIB)

static inline size_t request(size_t size) {
    return hook_request_size = MAX(size, BLOCK_MIN);
}

static __attribute__((noinline)) void *settle(void *block) {
    hook_settle(block != NULL);
    if (!block)
        errno = ENOMEM;
    return block;
}

static __attribute__((noinline)) void *malloc_large(size_t size) {
    return settle(jemalloc_malloc(size));
}

static void *builtin_malloc(size_t size) {
    size = request(size);
    return likely(size < HOOK_LARGE_SIZE) ? jemalloc_malloc(size) : malloc_large(size);
}

static void *builtin_calloc(size_t count, size_t size) {
    size = request(__builtin_mul_overflow(count, size, &size) ? SIZE_MAX : size);
    return likely(size < HOOK_LARGE_SIZE) ? jemalloc_calloc(1, size)
                                          : settle(jemalloc_calloc(1, size));
}

static void *builtin_realloc(void *pointer, size_t size) {
    if (pointer && size == 0) {
        jemalloc_free(pointer);
        return NULL;
    }
    void *block = jemalloc_realloc(pointer, request(size));
    return likely(block && size < HOOK_LARGE_SIZE) ? block : settle(block);
}

static void *builtin_memalign(size_t alignment, size_t size) {
    if (alignment <= BLOCK_MIN)
        return builtin_malloc(size);
    if (alignment > SIZE_MAX / 2 + 1) {
        errno = EINVAL;
        return NULL;
    }
    alignment = (size_t)1 << (64 - __builtin_clzl(alignment - 1));
    /* Up to a page, jemalloc aligns by rounding the size up. */
    size_t unit = MIN(alignment, 4096);
    size = MAX(size, 1);
    size = request(size < SIZE_MAX / 2 ? roundup(size, unit) : size);
    return settle(jemalloc_memalign(alignment, size));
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
    KEEP_ERRNO;
    return jemalloc_mallctl("arena." ALL_ARENAS ".purge", NULL, NULL, NULL, 0) == 0;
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
        .free = jemalloc_free,
        .calloc = builtin_calloc,
        .realloc = builtin_realloc,
        .memalign = builtin_memalign,
        .aligned_alloc = builtin_memalign,
        .posix_memalign = builtin_posix_memalign,
        .valloc = builtin_valloc,
        .pvalloc = builtin_pvalloc,
        .malloc_usable_size = jemalloc_malloc_usable_size,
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

/* The rest is what jemalloc calls in place of libc. */

/* It maps ever larger ranges and keeps them, so there are few. */
static struct address_range mapped[4096];
static _Atomic size_t mapped_count;

size_t builtin_ranges(const struct address_range **ranges) {
    *ranges = mapped;
    return MIN(mapped_count, ELEMENTSOF(mapped));
}

void *jemalloc_calls_mmap(void *address, size_t size, int protection, int flags, int fd, off_t at) {
    void *pages = mmap(address, size, protection, flags, fd, at);
    /* As it starts, it writes to this much of its first large range: one call is cheaper than a
     * page fault for each page. */
    static bool started;
    if (!started && size >= MIB && pages != MAP_FAILED) {
        started = true;
        sys_call(SYS_madvise, pages, STARTING_SIZE, MADV_POPULATE_WRITE);
    }
    size_t i = pages != MAP_FAILED && !address ? mapped_count++ : SIZE_MAX;
    if (i < ELEMENTSOF(mapped))
        mapped[i] = (struct address_range){(uintptr_t)pages, (uintptr_t)pages + size};
    return pages;
}

/* It unmaps only whole ranges, or their ends to align them. */
int jemalloc_calls_munmap(void *address, size_t size) {
    uintptr_t start = (uintptr_t)address, end = start + size;
    for (size_t i = 0; i < MIN(mapped_count, ELEMENTSOF(mapped)); i++) {
        if (mapped[i].start == start)
            mapped[i].start = MIN(end, mapped[i].end);
        else if (mapped[i].end == end)
            mapped[i].end = MAX(start, mapped[i].start);
    }
    return munmap(address, size);
}

/* free() must keep errno, and this fails on locked memory. */
int jemalloc_calls_madvise(void *address, size_t size, int advice) {
    return sys_call(SYS_madvise, address, size, advice) < 0 ? -1 : 0;
}

/* Lets a dump work where there is no /proc. */
int jemalloc_calls_creat(const char *path, mode_t mode) {
    const char *number = startswith(path, HEAP_DUMP_PATH);
    uint64_t fd;
    return number && parse_u64(number, 0, INT_MAX, &fd) == 0 ? dup((int)fd) : creat(path, mode);
}

/* The backtrace hook takes the place of libgcc's unwinder, which is not linked. */
int jemalloc_calls_unwinder(void) {
    return 0;
}
