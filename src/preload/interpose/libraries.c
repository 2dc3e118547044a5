/* dlopen() and dlclose(). */
#include <sys/auxv.h>

#include "base/dynsym.h"
#include "base/lock.h"
#include "preload/heap/allocator.h"
#include "preload/interpose/bootstrap.h"
#include "preload/runtime/log.h"
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/unwind/modules.h"

_export_ int dlclose(void *handle) {
    if (!process.active)
        return NEXT(dlclose)(handle);
    modules_before_unload();
    int r = NEXT(dlclose)(handle);
    modules_after_unload();
    return r;
}

struct protection_query {
    uintptr_t address;
    int protection;
};

static int find_protection(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct protection_query *query = context;
    for (const Elf64_Phdr *s = info->dlpi_phdr; s < info->dlpi_phdr + info->dlpi_phnum; s++)
        if (s->p_type == PT_LOAD && query->address - info->dlpi_addr - s->p_vaddr < s->p_memsz) {
            query->protection = PROT_READ | (s->p_flags & PF_W ? PROT_WRITE : 0) |
                                (s->p_flags & PF_X ? PROT_EXEC : 0);
            return 1;
        }
    return 0;
}

/* Makes the loader find our function when it looks for the name in libc. */
static bool redirect(const struct link_map *libc, const char *name) {
    const struct link_map *self = dynsym_self();
    Elf64_Sym *theirs = dynsym_find(libc, name);
    struct protection_query query = {(uintptr_t)&theirs->st_value};
    size_t page_size = getauxval(AT_PAGESZ);
    void *page = (void *)(query.address & -page_size);
    if (!dl_iterate_phdr(find_protection, &query) ||
        mprotect(page, page_size, query.protection | PROT_WRITE) < 0)
        return false;
    theirs->st_value = self->l_addr + dynsym_find(self, name)->st_value - libc->l_addr;
    mprotect(page, page_size, query.protection);
    return true;
}

/* A library loaded with RTLD_DEEPBIND looks in libc before it looks in us. It would hand the
 * blocks of strdup(), which are ours, to glibc's free(), and its own to ours. */
static __attribute__((noinline)) void share_allocator(void) {
    static struct lock lock;
    static atomic_bool done;
    /* Once it is done nobody takes the lock, so that no fork child can find it held. */
    if (done)
        return;
    KEEP_ERRNO;
    HOLD(&lock);
    if (done)
        return;
    const struct link_map *libc = dynsym_definer(dynsym_self()->l_next, "malloc");
#define REDIRECT(type, function, ...) redirect(libc, #function) &&
    if (!(ALLOCATOR_SIGNATURES(REDIRECT) true))
        log_message(LOG_ERROR, "the program loads a library with RTLD_DEEPBIND, which may crash "
                               "under another allocator; PROFHTTP_HEAP=0 avoids this");
#undef REDIRECT
    done = true;
}

/* Ends in a tail call: the loader picks the search path by the address of dlopen's caller. */
_export_ void *dlopen(const char *file, int flags) {
    if (flags & RTLD_DEEPBIND) {
        bootstrap();
        if (allocator_choice.jemalloc.is_builtin)
            share_allocator();
    }
    return NEXT(dlopen)(file, flags);
}
