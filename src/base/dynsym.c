#include "base/dynsym.h"

#include <dlfcn.h>

#include "base/macro.h"

#define VERSION_IS_OLD 0x8000

void *dynsym_entry(const struct link_map *object, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) {
            /* The loader relocates these, except in a read-only section such as the vdso's. */
            uintptr_t address = entry->d_un.d_ptr;
            return (void *)(address < object->l_addr ? address + object->l_addr : address);
        }
    return NULL;
}

/* Not strcmp(): a sanitizer stands in front of that, and looks names up before it is ready. */
static bool is_same_name(const char *a, const char *b) {
    while (*a && *a == *b)
        a++, b++;
    return *a == *b;
}

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t filter[];
};

static const uint32_t *buckets_of(const struct gnu_hash *table) {
    return (const uint32_t *)(table->filter + table->filter_words);
}

/* The index of the last symbol in the chain that starts at this one. */
static uint32_t end_of_chain(const struct gnu_hash *table, uint32_t index) {
    const uint32_t *chains = buckets_of(table) + table->bucket_count;
    while (!(chains[index - table->first_symbol] & 1))
        index++;
    return index;
}

static size_t count_symbols(const struct link_map *object) {
    const uint32_t *sysv = dynsym_entry(object, DT_HASH);
    if (sysv)
        return sysv[1];
    const struct gnu_hash *gnu = dynsym_entry(object, DT_GNU_HASH);
    uint32_t last_chain = 0;
    for (uint32_t i = 0; gnu && i < gnu->bucket_count; i++)
        last_chain = MAX(last_chain, buckets_of(gnu)[i]);
    return last_chain ? end_of_chain(gnu, last_chain) + 1 : 0;
}

struct dynsym_table dynsym_table(const struct link_map *object) {
    return (struct dynsym_table){.symbols = dynsym_entry(object, DT_SYMTAB),
                                 .count = count_symbols(object),
                                 .names = dynsym_entry(object, DT_STRTAB)};
}

Elf64_Sym *dynsym_find(const struct link_map *object, const char *name) {
    Elf64_Sym *symbols = dynsym_entry(object, DT_SYMTAB);
    const char *names = dynsym_entry(object, DT_STRTAB);
    const struct gnu_hash *gnu = dynsym_entry(object, DT_GNU_HASH);
    if (!symbols || !names)
        return NULL;

    /* The symbols to compare: one GNU hash chain, or else all of them. */
    size_t first = 1, end;
    if (gnu && gnu->bucket_count > 0) {
        uint32_t hash = 5381;
        for (const char *c = name; *c; c++)
            hash = hash * 33 + (uint8_t)*c;
        first = buckets_of(gnu)[hash % gnu->bucket_count];
        if (first == 0)
            return NULL;
        end = end_of_chain(gnu, first) + 1;
    } else {
        end = count_symbols(object);
    }

    Elf64_Sym *old_version = NULL;
    for (size_t i = first; i < end; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF || !is_same_name(names + symbols[i].st_name, name))
            continue;
        const Elf64_Versym *versions = dynsym_entry(object, DT_VERSYM);
        if (!versions || !(versions[i] & VERSION_IS_OLD))
            return &symbols[i];
        old_version = &symbols[i];
    }
    return old_version;
}

void *dynsym_address(const struct link_map *object, const char *name) {
    const Elf64_Sym *symbol = object ? dynsym_find(object, name) : NULL;
    return symbol ? (void *)(object->l_addr + symbol->st_value) : NULL;
}

const struct link_map *dynsym_definer(const struct link_map *first, const char *name) {
    while (first && !dynsym_find(first, name))
        first = first->l_next;
    return first;
}

const struct link_map *dynsym_object_at(uintptr_t address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

const struct link_map *dynsym_self(void) {
    return dynsym_object_at((uintptr_t)dynsym_self);
}

const struct link_map *dynsym_program(void) {
    const struct link_map *object = dynsym_self();
    while (object && object->l_prev)
        object = object->l_prev;
    return object;
}

const struct link_map *dynsym_libc(void) {
    return dynsym_definer(dynsym_program(), SIGN_OF_GLIBC);
}
