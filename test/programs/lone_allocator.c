/* An allocator for a program with one thread, as a shell may have. It has no locks, so it ends the
 * program if a second thread enters it. It never reuses memory. */
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#include "common.h"

static _Alignas(16) char arena[1 << 28];
static size_t used;

/* The program sets this before it starts a thread, which it then waits for. */
bool lone_allocator_is_lent;

static void enter(const void *block) {
    CHECK(gettid() == getpid() || lone_allocator_is_lent);
    CHECK(!block || (uintptr_t)block - (uintptr_t)arena < used);
}

static void *allocate(size_t size) {
    size_t room = 32 + size / 16 * 16;
    if (size > sizeof arena || room > sizeof arena - used) {
        errno = ENOMEM;
        return NULL;
    }
    size_t *header = (size_t *)(arena + used);
    used += room;
    header[1] = size;
    return header + 2;
}

void *malloc(size_t size) {
    enter(NULL);
    return allocate(size);
}

void *calloc(size_t count, size_t size) {
    enter(NULL);
    return allocate(count * size);
}

void *realloc(void *block, size_t size) {
    enter(block);
    void *moved = allocate(size);
    size_t old_size = block ? ((size_t *)block)[-1] : 0;
    return moved && block ? memcpy(moved, block, old_size < size ? old_size : size) : moved;
}

void free(void *block) {
    enter(block);
}

int posix_memalign(void **result, size_t alignment, size_t size) {
    enter(NULL);
    char *block = allocate(size + alignment);
    if (!block)
        return ENOMEM;
    *result = block + (-(uintptr_t)block & (alignment - 1));
    ((size_t *)*result)[-1] = size;
    return 0;
}

/* Such a program may replace more of libc, and call its allocator directly from there. */
int dup2(int old, int new) {
    enter(NULL);
    return old == new ? new : (int)syscall(SYS_dup3, old, new, 0);
}
