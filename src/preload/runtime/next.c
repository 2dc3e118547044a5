#include "preload/runtime/next.h"

#include "base/dynsym.h"
#include "base/sys.h"

struct next_functions next_functions;

/* dlsym() is slower, and before glibc 2.36 finds a function's oldest version. That of
 * posix_spawn(), for one, runs any file through the shell. */
static void *look_up(const struct link_map *self, const char *name) {
    for (const struct link_map *object = self->l_next; object; object = object->l_next) {
        const Elf64_Sym *symbol = dynsym_find(object, name);
        if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
            return dlsym(RTLD_NEXT, name);
        if (symbol)
            return (void *)(object->l_addr + symbol->st_value);
    }
    return NULL;
}

void next_resolve(void) {
    KEEP_ERRNO;
    const struct link_map *self = dynsym_self();
#define LOOK_UP(function)                                                                          \
    if (!next_functions.function)                                                                  \
        next_functions.function = look_up(self, #function);
    NEXT_FUNCTIONS(LOOK_UP)
#undef LOOK_UP
}
