/* An allocator to link into a program, as jemalloc or tcmalloc often are. It never reuses memory.
 */
#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static char arena[1 << 30];
static atomic_size_t used;

void *memalign(size_t alignment, size_t size) {
    alignment = alignment < 16 ? 16 : alignment;
    size_t room = size + alignment + sizeof(size_t);
    size_t start = size < sizeof(arena) ? atomic_fetch_add(&used, room) : sizeof(arena);
    if (start + room > sizeof(arena)) {
        errno = ENOMEM;
        return NULL;
    }
    char *block = arena + start + sizeof(size_t);
    block += -(uintptr_t)block & (alignment - 1);
    ((size_t *)block)[-1] = size;
    return block;
}

void free(void *block) {
    /* A block of another allocator's means that two are being mixed. */
    if (block && (uintptr_t)block - (uintptr_t)arena >= sizeof(arena))
        _exit(98);
}

size_t malloc_usable_size(void *block) {
    return block ? ((size_t *)block)[-1] : 0;
}

void *malloc(size_t size) {
    return memalign(16, size);
}

void *calloc(size_t count, size_t size) {
    return memalign(16, count * size);
}

void *realloc(void *block, size_t size) {
    free(block);
    void *moved = memalign(16, size);
    size_t old_size = malloc_usable_size(block);
    return moved && block ? memcpy(moved, block, old_size < size ? old_size : size) : moved;
}

void *aligned_alloc(size_t alignment, size_t size) {
    return memalign(alignment, size);
}

int posix_memalign(void **result, size_t alignment, size_t size) {
    *result = memalign(alignment, size);
    return *result ? 0 : ENOMEM;
}
