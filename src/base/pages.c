#include "base/pages.h"

#include <stdatomic.h>

#include "base/sys.h"

/* An entry with a start and no size is being written. */
static struct {
    _Atomic uintptr_t start;
    _Atomic size_t size;
} listed[1024] _bulky_;

void *pages_map_unlisted(size_t size) {
    long pages = sys_call(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    return pages < 0 ? NULL : (void *)pages;
}

void *pages_map(size_t size) {
    void *pages = pages_map_unlisted(size);
    for (size_t i = 0; pages && i < ELEMENTSOF(listed); i++) {
        uintptr_t none = 0;
        if (atomic_compare_exchange_strong(&listed[i].start, &none, (uintptr_t)pages)) {
            listed[i].size = size;
            break;
        }
    }
    return pages;
}

void pages_unmap(void *pages, size_t size) {
    for (size_t i = 0; i < ELEMENTSOF(listed); i++)
        if (listed[i].start == (uintptr_t)pages) {
            listed[i].size = 0;
            listed[i].start = 0;
            break;
        }
    sys_call(SYS_munmap, pages, size);
}

bool pages_next(size_t *cursor, uintptr_t *start, size_t *size) {
    while (*cursor < ELEMENTSOF(listed)) {
        size_t i = (*cursor)++;
        *start = listed[i].start;
        *size = listed[i].size;
        if (*size > 0 && *start != 0 && *start == listed[i].start)
            return true;
    }
    return false;
}
