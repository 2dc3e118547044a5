/* A preload that stands before a shared jemalloc, and fails allocations of the profiler's threads.
 * The test steers it through the file $FAILING_MALLOC, which holds a struct plan. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "../common.h"

static struct plan {
    atomic_long count, first, last; /* allocations number first to last fail */
    atomic_long failed_in_civetweb;
} * plan;

__attribute__((constructor)) static void map_plan(void) {
    const char *path = getenv("FAILING_MALLOC");
    CHECK(path);
    int fd = open(path, O_RDWR);
    plan = mmap(NULL, sizeof(*plan), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CHECK(plan != MAP_FAILED);
    close(fd);
}

static bool is_in(void *code, const char *library) {
    struct dl_find_object found;
    return _dl_find_object(code, &found) == 0 && strstr(found.dlfo_link_map->l_name, library);
}

static bool fails(void *caller) {
    char name[16];
    if (!plan || prctl(PR_GET_NAME, name) != 0 || strncmp(name, "profhttp", 8) != 0)
        return false;
    /* libdw does not check every allocation, so the profiler enters it only with address space to
     * spare (dwarf_has_headroom). */
    if (is_in(caller, "/libdw."))
        return false;
    long number = plan->count++;
    if (number < plan->first || number > plan->last)
        return false;
    plan->failed_in_civetweb |= is_in(caller, "/libcivetweb.");
    errno = ENOMEM;
    return true;
}

#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static __typeof__(name) *next;                                                             \
        next = next ?: dlsym(RTLD_NEXT, #name);                                                    \
    })

void *malloc(size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t count, size_t size) {
    return fails(__builtin_return_address(0)) ? NULL : NEXT(calloc)(count, size);
}

void *realloc(void *block, size_t size) {
    return size > 0 && fails(__builtin_return_address(0)) ? NULL : NEXT(realloc)(block, size);
}

/* The profiler looks for these two in the object that has malloc. */
int mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size) {
    return NEXT(mallctl)(name, old, old_size, new, new_size);
}

void malloc_stats_print(void (*write)(void *, const char *), void *context, const char *options) {
    NEXT(malloc_stats_print)(write, context, options);
}
