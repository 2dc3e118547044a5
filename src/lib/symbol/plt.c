#include "lib/symbol/plt.h"

#include "lib/symbol/symtab.h"

#define STUB_MAX 16

/* The slot that a stub jumps through, or 0. Linkers order and index their stubs differently, but
 * all of them end in the same jump. */
static uint64_t stub_slot(const struct elf_file *file, uint64_t stub, size_t size) {
    uint8_t code[STUB_MAX + 8] = {0};
    if (!elf_read_address(file, stub, size, code))
        return 0;
    size_t at = 0;
    if (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0) /* endbr64 */
        at += 4;
    if (memcmp(code + at, "\x41\xbb", 2) == 0) /* mov $index, %r11d */
        at += 6;
    if (code[at] == 0xf2) /* bnd */
        at += 1;
    if (memcmp(code + at, "\xff\x25", 2) != 0) /* jmp *distance(%rip) */
        return 0;
    int32_t distance;
    memcpy(&distance, code + at + 2, sizeof distance);
    return stub + at + 6 + distance;
}

static bool find_relocation(const struct elf_file *file, const char *section_name, uint64_t slot,
                            ElfW(Rela) * found) {
    const elf_section *section = elf_section_named(file, section_name);
    if (!section)
        return false;
    struct elf_table entries = {file, section->sh_offset, section->sh_size, sizeof *found};
    for (const ElfW(Rela) * entry; (entry = elf_table_next(&entries));) {
        if (entry->r_offset == slot) {
            *found = *entry;
            return true;
        }
    }
    return false;
}

/* A call that stays within the object, as libc's to strlen, names only the function's resolver. */
static bool read_resolver_name(const struct symtab *table, uint64_t resolver,
                               char name[static SYMBOL_NAME_MAX]) {
    struct elf_table symbols;
    symtab_begin(table, &symbols);
    ElfW(Sym) best = {0};
    for (const ElfW(Sym) * symbol; (symbol = elf_table_next(&symbols));)
        if (symbol->st_value == resolver && ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC &&
            (!best.st_name || ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL))
            best = *symbol;
    return symtab_read_name(table, best.st_name, name);
}

static bool read_target_name(const struct symtab *table, uint64_t slot,
                             char name[static SYMBOL_NAME_MAX]) {
    ElfW(Rela) relocation;
    if (!find_relocation(table->file, ".rela.plt", slot, &relocation) &&
        !find_relocation(table->file, ".rela.dyn", slot, &relocation))
        return false;
    if (ELF64_R_TYPE(relocation.r_info) == R_X86_64_IRELATIVE)
        return read_resolver_name(table, relocation.r_addend, name);
    ElfW(Sym) symbol;
    uint64_t at = ELF64_R_SYM(relocation.r_info) * sizeof symbol;
    return at < table->size && elf_read(table->file, table->offset + at, sizeof symbol, &symbol) &&
           symtab_read_name(table, symbol.st_name, name);
}

static int match_section(const struct symtab *table, const elf_section *section,
                         struct sites *sites) {
    size_t size = section->sh_entsize == 8 ? 8 : STUB_MAX;
    struct symbol stub = {0};
    FOREACH_SITE_IN(i, sites, section->sh_addr, section->sh_size) {
        struct site *site = &sites->items[i];
        uint64_t start = site->address - (site->address - section->sh_addr) % size;
        if (start != stub.start) {
            if (is_cancelled(sites->scope))
                return -ECANCELED;
            stub = (struct symbol){start, size};
            char name[SYMBOL_NAME_MAX];
            uint64_t slot = stub_slot(table->file, start, size);
            if (slot && read_target_name(table, slot, name))
                stub.name = sites_add_name(sites, name, "@plt");
        }
        if (stub.name)
            site->symbol = stub;
    }
    return buffer_status(&sites->names);
}

int plt_match(const struct elf_file *file, struct sites *sites) {
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got"};
    struct symtab table;
    if (!symtab_find_dynamic(file, &table) || file->machine != EM_X86_64)
        return 0;
    int r = 0;
    for (size_t i = 0; r == 0 && i < ELEMENTSOF(names); i++) {
        const elf_section *section = elf_section_named(file, names[i]);
        if (section)
            r = match_section(&table, section, sites);
    }
    return r;
}
