#include "preload/heap/bindings.h"

#include <sys/auxv.h>

#include "base/dynsym.h"
#include "base/sys.h"
#include "preload/heap/allocator.h"

struct change {
    const struct link_map *library;
    const struct binding *bindings;
    size_t count;
    bool failed;
};

/* How the loader left the page of an address in the object. */
static int protection_at(const struct dl_phdr_info *object, uintptr_t address, uintptr_t page) {
    int protection = PROT_NONE;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && address >= (start & -page) &&
            address < (end & -page))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static bool write_word(const struct dl_phdr_info *object, uintptr_t *word, uintptr_t value) {
    uintptr_t page = getauxval(AT_PAGESZ), start = (uintptr_t)word & -page;
    int protection = protection_at(object, (uintptr_t)word, page);
    bool is_protected = !(protection & PROT_WRITE);
    if (is_protected && sys_call(SYS_mprotect, start, page, protection | PROT_WRITE) < 0)
        return false;
    *word = value;
    if (is_protected)
        sys_call(SYS_mprotect, start, page, protection);
    return true;
}

static size_t dynamic_size(const struct link_map *map, Elf64_Sxword tag) {
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static void change_references(struct change *change, const struct dl_phdr_info *object,
                              const struct link_map *map, Elf64_Sxword table, Elf64_Sxword size) {
    const Elf64_Rela *relocations = dynsym_entry(map, table);
    const Elf64_Sym *symbols = dynsym_entry(map, DT_SYMTAB);
    const char *names = dynsym_entry(map, DT_STRTAB);
    size_t count = dynamic_size(map, size) / sizeof *relocations;
    /* The first ones, which can be millions, have no symbol. */
    for (size_t i = table == DT_RELA ? dynamic_size(map, DT_RELACOUNT) : 0; i < count; i++) {
        uintptr_t *word = (uintptr_t *)(map->l_addr + relocations[i].r_offset);
        if (ELF64_R_SYM(relocations[i].r_info) == 0 || (uintptr_t)word % sizeof *word != 0)
            continue;
        for (size_t j = 0; j < change->count; j++) {
            const struct binding *binding = &change->bindings[j];
            /* The name too, since several can have one address. */
            if (binding->theirs && *word == (uintptr_t)binding->theirs &&
                streq(names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name, binding->name))
                change->failed |= !write_word(object, word, (uintptr_t)binding->ours);
        }
    }
}

static void change_symbols(struct change *change, const struct dl_phdr_info *object) {
    for (size_t i = 0; i < change->count; i++) {
        const struct binding *binding = &change->bindings[i];
        Elf64_Sym *symbol = dynsym_find(change->library, binding->name);
        uintptr_t value = (uintptr_t)binding->ours - change->library->l_addr;
        if (symbol)
            change->failed |= !write_word(object, &symbol->st_value, value);
    }
}

static int change_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct change *change = context;
    const struct link_map *map = dynsym_program();
    while (map && map->l_name != object->dlpi_name)
        map = map->l_next;
    if (!map || !map->l_ld)
        return 0;
    if (map == change->library)
        change_symbols(change, object);
    change_references(change, object, map, DT_RELA, DT_RELASZ);
    change_references(change, object, map, DT_JMPREL, DT_PLTRELSZ);
    return 0;
}

bool bindings_change(const struct link_map *library, const struct binding *bindings, size_t count) {
    struct change change = {library, bindings, count};
    bool has_any = false;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *symbol = dynsym_find(library, bindings[i].name);
        /* The symbol of an indirect function is that of the code which chooses it. */
        if (symbol && ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            return false;
        has_any |= symbol != NULL;
    }
    if (has_any)
        dl_iterate_phdr(change_object, &change);
    return !change.failed;
}

static bool change_pointers(const struct dl_phdr_info *object, const Elf64_Phdr *segment,
                            const struct binding *binding) {
    uintptr_t *words = (uintptr_t *)((object->dlpi_addr + segment->p_vaddr) & -sizeof(uintptr_t));
    size_t found = 0, changed = 0;
    for (size_t i = 0; binding->theirs && i < segment->p_memsz / sizeof *words; i++) {
        if (words[i] != (uintptr_t)binding->theirs)
            continue;
        found++;
        changed += write_word(object, &words[i], (uintptr_t)binding->ours);
    }
    return found > 0 && changed == found;
}

/* They have no symbols, but lie among the few words that the loader makes read-only. */
static int change_loader(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    struct change *change = context;
    if (object->dlpi_addr != change->library->l_addr)
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_GNU_RELRO)
            continue;
        for (size_t j = 0; j < change->count; j++)
            change->failed |= !change_pointers(object, &object->dlpi_phdr[i], &change->bindings[j]);
        return 1;
    }
    return 0;
}

bool bindings_change_loaders(const struct binding *bindings, size_t count) {
    struct change change = {dynsym_definer(dynsym_program(), "_rtld_global"), bindings, count};
    return change.library && dl_iterate_phdr(change_loader, &change) == 1 && !change.failed;
}

static bool is_function(const Elf64_Sym *symbol) {
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* The function that a reference of ours should lead to, if it leads to a wrapper; or NULL. */
static void *behind_wrapper(uintptr_t address, const char *name, const struct link_map *libc) {
    const struct link_map *self = dynsym_self(), *wrapper = dynsym_object_at(address);
    if (!wrapper || wrapper == libc || wrapper == self ||
        dynsym_find(wrapper, "__sanitizer_get_ownership"))
        return NULL;
    /* Those that we export are the allocator's, or else must pass through us. */
    if (dynsym_find(self, name))
        return is_allocator_function(name) ? NULL : dynsym_address(self, name);
    return is_function(dynsym_find(libc, name)) ? dynsym_address(libc, name) : NULL;
}

static void pass_by_in(const struct dl_phdr_info *object, Elf64_Sxword table, Elf64_Sxword size) {
    const struct link_map *self = dynsym_self(), *libc = dynsym_libc();
    const Elf64_Rela *relocations = dynsym_entry(self, table);
    const Elf64_Sym *symbols = dynsym_entry(self, DT_SYMTAB);
    const char *names = dynsym_entry(self, DT_STRTAB);
    size_t count = dynamic_size(self, size) / sizeof *relocations;
    for (size_t i = table == DT_RELA ? dynamic_size(self, DT_RELACOUNT) : 0; i < count; i++) {
        uintptr_t *word = (uintptr_t *)(self->l_addr + relocations[i].r_offset);
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        void *direct =
            symbol->st_name ? behind_wrapper(*word, names + symbol->st_name, libc) : NULL;
        if (direct)
            write_word(object, word, (uintptr_t)direct);
    }
}

static int pass_by(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    if (object->dlpi_addr != dynsym_self()->l_addr)
        return 0;
    pass_by_in(object, DT_RELA, DT_RELASZ);
    pass_by_in(object, DT_JMPREL, DT_PLTRELSZ);
    return 1;
}

void bindings_pass_by_wrappers(void) {
    dl_iterate_phdr(pass_by, NULL);
}
