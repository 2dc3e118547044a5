#include "preload/entry/entry.h"

#include "base/dynsym.h"
#include "base/sys.h"
#include "preload/entry/loaded.h"
#include "preload/entry/missing.h"
#include "preload/entry/notice.h"
#include "preload/entry/obstacle.h"
#include "preload/entry/pages.h"
#include "preload/entry/stubs.h"

_Atomic uint8_t entry_mode;
void *_Atomic entry_targets[STUB_COUNT];

static const struct link_map *self;
static const char *obstacle;

static int find_own_tls(struct dl_phdr_info *info, size_t size, void *block) {
    (void)size;
    *(void **)block = info->dlpi_tls_data;
    return info->dlpi_addr == self->l_addr;
}

/* Does the relocations that finish_link.py took from the loader. The loader gives each thread a
 * block of our thread-local variables at a fixed offset if it loads us before it sets up the first
 * thread. Otherwise this thread has no block. */
static const char *relocate_tls(void) {
    char *block = NULL;
    __typeof__(dl_iterate_phdr) *iterate = loaded_libc_symbol("dl_iterate_phdr");
    if (iterate)
        iterate(find_own_tls, &block);
    if (!block)
        return "under LD_AUDIT or dlopen, the loader has no room for the profiler's thread-local "
               "variables; use LD_PRELOAD alone";
    struct pages table = pages_of_self(PT_GNU_RELRO);
    if (!pages_protect(&table, PROT_WRITE))
        return "the system refuses mprotect";
    const Elf64_Rela *relocations = loaded_table(self, DT_RELA);
    size_t count = loaded_value(self, DT_RELASZ) / sizeof *relocations;
    for (size_t i = loaded_value(self, DT_RELACOUNT); i < count; i++)
        if (relocations[i].r_info == 0 && relocations[i].r_offset != 0)
            *(ptrdiff_t *)(self->l_addr + relocations[i].r_offset) =
                block + relocations[i].r_addend - (char *)__builtin_thread_pointer();
    pages_protect(&table, 0);
    return NULL;
}

/* If libc was loaded before us, a library's handle can still find our functions. */
void *entry_next(const char *name) {
    return self ? loaded_search(self->l_next, name) ?: loaded_libc_symbol(name) : NULL;
}

/* The program's calls would never reach us, and we would have nothing to pass ours on to. */
static const char *order_obstacle(void) {
    if (loaded_search(self->l_next, SIGN_OF_GLIBC))
        return NULL;
    return "libc was loaded before the profiler; name the profiler first in LD_PRELOAD";
}

static const char *name_of(const Elf64_Sym *symbol) {
    return (const char *)loaded_table(self, DT_STRTAB) + symbol->st_name;
}

static int no_profiler(void) {
    return -ENOTSUP;
}

static long no_such_function(void) {
    errno = ENOSYS;
    return -1;
}

static void do_nothing(void) {}

static const char *stub_names[STUB_COUNT];

/* All at once, since later a dlclose() could change the list of objects under us. */
static void find_targets(void) {
    const Elf64_Sym *symbols = loaded_table(self, DT_SYMTAB);
    for (size_t i = 0; i < entry_symbol_count; i++) {
        size_t stub = stub_at(self->l_addr + symbols[i].st_value);
        if (stub == STUB_COUNT)
            continue;
        const char *name = stub_names[stub] = name_of(&symbols[i]);
        entry_targets[stub] = skip_prefix(name, "profhttp_") ? no_profiler : entry_next(name);
        /* musl has dropped this name, and its loader would have bound the call to mmap(). */
        if (!entry_targets[stub] && skip_prefix(name, "mmap64"))
            entry_targets[stub] = entry_next("mmap");
    }
}

bool entry_stands_aside(void) {
    if (entry_mode == MODE_UNDECIDED) {
        self = loaded_self();
        obstacle = self ? obstacle_find() ?: relocate_tls() ?: order_obstacle()
                        : "dlmopen loaded the library";
        if (obstacle && self)
            find_targets();
        entry_mode = obstacle ? MODE_ASIDE : MODE_WORKING;
    }
    return entry_mode == MODE_ASIDE;
}

/* For the sake of the loader's lock. */
static int find_late_target(struct dl_phdr_info *info, size_t size, void *context) {
    (void)info, (void)size;
    unsigned stub = *(const unsigned *)context;
    const char *name = stub_names[stub];
    entry_targets[stub] = entry_next(name) ?: loaded_search_any_version(self->l_next, name);
    return 1;
}

const void *entry_resolve(unsigned stub) {
    if (!entry_stands_aside())
        return entry_stubs[stub];
    /* Before glibc 2.34, libpthread and libdl can arrive with a later library. */
    if (!entry_targets[stub] && self)
        dl_iterate_phdr(find_late_target, &stub);
    return entry_targets[stub] ?: no_such_function;
}

static void skip_functions(Elf64_Sxword list_tag, Elf64_Sxword size_tag) {
    void (**functions)(void) = loaded_table(self, list_tag);
    for (size_t i = 0; i < loaded_value(self, size_tag) / sizeof *functions; i++)
        functions[i] = do_nothing;
}

/* The lowest priority that is not reserved, so that this is our first constructor. */
__attribute__((constructor(101))) static void constructor(void) {
    if (!entry_stands_aside() || !self)
        return;
    struct pages lists = pages_of_self(PT_GNU_RELRO);
    if (pages_protect(&lists, PROT_WRITE)) {
        skip_functions(DT_INIT_ARRAY, DT_INIT_ARRAYSZ);
        skip_functions(DT_FINI_ARRAY, DT_FINI_ARRAYSZ);
        pages_protect(&lists, 0);
    }
    missing_functions_hide(self);
    notice_print(obstacle);
}
