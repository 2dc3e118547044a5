#include "preload/entry/loaded.h"

#include "base/dynsym.h"

/* In a symbol's version: only a reference that names this version may bind to it. */
#define VERSION_HIDDEN 0x8000

/* musl's counterpart of glibc's _r_debug. NOLINTNEXTLINE(bugprone-reserved-identifier) */
extern __attribute__((weak)) struct r_debug *_dl_debug_addr;
#pragma weak _r_debug

const struct link_map *loaded_program(void) {
    const struct r_debug *debug = &_dl_debug_addr ? _dl_debug_addr : &_r_debug;
    return debug ? debug->r_map : NULL;
}

const struct link_map *loaded_self(void) {
    const struct link_map *object = loaded_program();
    while (object && object->l_ld != _DYNAMIC)
        object = object->l_next;
    return object;
}

uintptr_t loaded_value(const struct link_map *object, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

void *loaded_table(const struct link_map *object, Elf64_Sxword tag) {
    /* glibc relocates some of these in place, and musl none. */
    uintptr_t address = loaded_value(object, tag);
    return (void *)(address != 0 && address < object->l_addr ? address + object->l_addr : address);
}

struct query {
    const char *name;
    bool takes_any_version;
};

static void *address_if_match(const struct link_map *object, uint32_t index, struct query query) {
    const Elf64_Sym *symbol = (const Elf64_Sym *)loaded_table(object, DT_SYMTAB) + index;
    const char *names = loaded_table(object, DT_STRTAB);
    const char *rest = skip_prefix(names + symbol->st_name, query.name);
    if (!rest || *rest || symbol->st_shndx == SHN_UNDEF)
        return NULL;
    const Elf64_Half *versions = loaded_table(object, DT_VERSYM);
    if (versions && !query.takes_any_version && (versions[index] & VERSION_HIDDEN))
        return NULL;
    void *address = (void *)(object->l_addr + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(long))address)(0)
                                                           : address;
}

static void *find_by_gnu_hash(const struct link_map *object, const uint32_t *table,
                              struct query query) {
    uint32_t bucket_count = table[0], first_symbol = table[1], filter_words = table[2], hash = 5381;
    for (const char *c = query.name; *c; c++)
        hash = hash * 33 + (uint8_t)*c;
    const uint32_t *buckets = table + 4 + (size_t)filter_words * 2;
    const uint32_t *chains = buckets + bucket_count;
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i != 0; i++) {
        uint32_t link = chains[i - first_symbol];
        void *address = (link | 1) == (hash | 1) ? address_if_match(object, i, query) : NULL;
        if (address || (link & 1))
            return address;
    }
    return NULL;
}

static void *find_by_sysv_hash(const struct link_map *object, const uint32_t *table,
                               struct query query) {
    uint32_t bucket_count = table[0], hash = 0;
    for (const char *c = query.name; *c; c++) {
        hash = (hash << 4) + (uint8_t)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    const uint32_t *buckets = table + 2, *chains = buckets + bucket_count;
    void *address = NULL;
    for (uint32_t i = bucket_count ? buckets[hash % bucket_count] : 0; i && !address; i = chains[i])
        address = address_if_match(object, i, query);
    return address;
}

static void *find(const struct link_map *object, struct query query) {
    const uint32_t *gnu = loaded_table(object, DT_GNU_HASH);
    if (gnu)
        return find_by_gnu_hash(object, gnu, query);
    const uint32_t *sysv = loaded_table(object, DT_HASH);
    return sysv ? find_by_sysv_hash(object, sysv, query) : NULL;
}

static void *search(const struct link_map *first, struct query query) {
    void *address = NULL;
    for (const struct link_map *object = first; object && !address; object = object->l_next)
        address = find(object, query);
    return address;
}

void *loaded_symbol(const struct link_map *object, const char *name) {
    return find(object, (struct query){name});
}

void *loaded_search(const struct link_map *first, const char *name) {
    return search(first, (struct query){name});
}

void *loaded_search_any_version(const struct link_map *first, const char *name) {
    return search(first, (struct query){name, .takes_any_version = true});
}

void *loaded_libc_symbol(const char *name) {
    for (const struct link_map *object = loaded_program(); object; object = object->l_next)
        if (loaded_symbol(object, SIGN_OF_GLIBC) || loaded_symbol(object, "_dl_debug_addr"))
            return loaded_symbol(object, name);
    return NULL;
}
