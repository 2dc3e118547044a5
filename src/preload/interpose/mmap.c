#include "preload/interpose/mmap.h"

#include <stdarg.h>

#include "base/sys.h"
#include "preload/entry/entry.h"
#include "preload/mappings/mappings.h"
#include "preload/runtime/next.h"

#define CALLER __builtin_return_address(0)

/* An allocator maps memory as it starts, before our constructor. NEXT() would call dlsym() there,
 * which may allocate. */
#define NEXT_QUIETLY(function)                                                                     \
    ((__typeof__(function) *)(next_functions.function ?: entry_next(#function)))

static void *map(__typeof__(mmap) *next, void *address, size_t size, int protection, int flags,
                 int fd, off_t offset, void *caller) {
    uint64_t ticket = mappings_ticket();
    void *pages = next(address, size, protection, flags, fd, offset);
    if (pages != MAP_FAILED)
        mappings_note_map(pages, size, flags, ticket, caller);
    return pages;
}

/* With _FILE_OFFSET_BITS, the header gives a function named mmap the symbol mmap64. */
__typeof__(mmap) plain_mmap __asm__("mmap");

_export_ void *plain_mmap(void *address, size_t size, int protection, int flags, int fd,
                          off_t offset) {
    return map(NEXT_QUIETLY(mmap), address, size, protection, flags, fd, offset, CALLER);
}

_export_ void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    return map(NEXT_QUIETLY(mmap64), address, size, protection, flags, fd, offset, CALLER);
}

_export_ int munmap(void *pages, size_t size) {
    uint64_t ticket = mappings_ticket();
    int r = NEXT_QUIETLY(munmap)(pages, size);
    if (r == 0)
        mappings_note_unmap(pages, size, ticket, CALLER);
    return r;
}

_export_ void *mremap(void *old_pages, size_t old_size, size_t size, int flags, ...) {
    va_list list;
    va_start(list, flags);
    void *address = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(list, void *) : NULL;
    va_end(list);
    uint64_t ticket = mappings_ticket();
    void *pages = NEXT_QUIETLY(mremap)(old_pages, old_size, size, flags, address);
    if (pages != MAP_FAILED)
        mappings_note_remap(&(struct remapping){old_pages, pages, old_size, size, flags}, ticket,
                            CALLER);
    return pages;
}

_export_ void *sbrk(intptr_t increment) {
    uint64_t ticket = mappings_ticket();
    char *old_break = NEXT_QUIETLY(sbrk)(increment);
    if (old_break != (void *)-1 && increment != 0)
        mappings_note_break(old_break, old_break + increment, ticket, CALLER);
    return old_break;
}

_export_ int brk(void *address) {
    uint64_t ticket = mappings_ticket();
    void *old_break = NEXT_QUIETLY(sbrk)(0);
    int r = NEXT_QUIETLY(brk)(address);
    /* An address below the start of the heap changes nothing, and glibc calls that success. */
    if (r == 0 && old_break != (void *)-1)
        mappings_note_break(old_break, NEXT_QUIETLY(sbrk)(0), ticket, CALLER);
    return r;
}

long mmap_syscall(long number, long a, long b, long c, long d, long e, long f, void *caller) {
    uint64_t ticket = mappings_ticket();
    long r = NEXT_QUIETLY(syscall)(number, a, b, c, d, e, f);
    if (r == -1)
        return r;
    if (number == SYS_mmap)
        mappings_note_map((void *)r, b, (int)d, ticket, caller);
    else if (number == SYS_munmap)
        mappings_note_unmap((void *)a, b, ticket, caller);
    else
        mappings_note_remap(&(struct remapping){(void *)a, (void *)r, b, c, (int)d}, ticket,
                            caller);
    return r;
}
