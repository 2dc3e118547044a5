#include "base/dynsym.h"

#include <dlfcn.h>

#include "base/macro.h"

static void *dynamic_entry(const struct link_map *object, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) {
            /* The loader relocates these, except in a read-only section such as the vdso's. */
            uintptr_t address = entry->d_un.d_ptr;
            return (void *)(address < object->l_addr ? address + object->l_addr : address);
        }
    return NULL;
}

Elf64_Sym *dynsym_find(const struct link_map *object, const char *name) {
    Elf64_Sym *symbols = dynamic_entry(object, DT_SYMTAB);
    const char *names = dynamic_entry(object, DT_STRTAB);
    const uint32_t *gnu = dynamic_entry(object, DT_GNU_HASH),
                   *sysv = dynamic_entry(object, DT_HASH);
    if (!symbols || !names)
        return NULL;

    /* The symbols to compare: one GNU hash chain, or else all of them. */
    uint32_t first = 1, last = sysv ? sysv[1] - 1 : 0;
    if (gnu && gnu[0] > 0) {
        uint32_t hash = 5381;
        for (const char *c = name; *c; c++)
            hash = hash * 33 + (uint8_t)*c;
        const uint32_t *buckets = gnu + 4 + (size_t)gnu[2] * 2, *chains = buckets + gnu[0];
        first = last = buckets[hash % gnu[0]];
        if (first == 0)
            return NULL;
        while (!(chains[last - gnu[1]] & 1))
            last++;
    }
    for (uint32_t i = first; i <= last; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && streq(names + symbols[i].st_name, name))
            return &symbols[i];
    return NULL;
}

const struct link_map *dynsym_definer(const struct link_map *first, const char *name) {
    while (first && !dynsym_find(first, name))
        first = first->l_next;
    return first;
}

const struct link_map *dynsym_self(void) {
    struct dl_find_object found;
    return _dl_find_object(dynsym_self, &found) == 0 ? found.dlfo_link_map : NULL;
}

const struct link_map *dynsym_program(void) {
    const struct link_map *object = dynsym_self();
    while (object && object->l_prev)
        object = object->l_prev;
    return object;
}
