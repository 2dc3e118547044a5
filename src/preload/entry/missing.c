#include "preload/entry/missing.h"

#include "base/sys.h"
#include "preload/entry/loaded.h"
#include "preload/entry/pages.h"
#include "preload/entry/stubs.h"

static bool is_missing(uintptr_t function) {
    size_t stub = stub_at(function);
    return stub < STUB_COUNT && !entry_targets[stub];
}

static void hide_symbols(const struct link_map *self) {
    struct pages pages = pages_of_self(PT_LOAD);
    Elf64_Sym *symbols = loaded_table(self, DT_SYMTAB);
    if ((uintptr_t)(symbols + entry_symbol_count) > pages.end || !pages_protect(&pages, PROT_WRITE))
        return;
    for (size_t i = 0; i < entry_symbol_count; i++)
        if (is_missing(self->l_addr + symbols[i].st_value)) {
            symbols[i].st_value = 0;
            symbols[i].st_shndx = SHN_UNDEF;
        }
    pages_protect(&pages, 0);
}

static bool holds_an_address(const Elf64_Rela *relocation) {
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
#ifdef __x86_64__
    return type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
#else
    return type == R_AARCH64_GLOB_DAT || type == R_AARCH64_ABS64;
#endif
}

static bool is_writable(const struct dl_phdr_info *info, uintptr_t offset) {
    for (const Elf64_Phdr *s = info->dlpi_phdr; s < info->dlpi_phdr + info->dlpi_phnum; s++)
        if (s->p_type == PT_LOAD && offset - s->p_vaddr < s->p_memsz)
            return s->p_flags & PF_W;
    return false;
}

/* The loader has bound these before any code of ours could run. */
static int clear_weak_references(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size, (void)context;
    struct link_map object = {.l_addr = info->dlpi_addr};
    for (const Elf64_Phdr *s = info->dlpi_phdr; s < info->dlpi_phdr + info->dlpi_phnum; s++)
        if (s->p_type == PT_DYNAMIC)
            object.l_ld = (Elf64_Dyn *)(info->dlpi_addr + s->p_vaddr);
    const Elf64_Sym *symbols = loaded_table(&object, DT_SYMTAB);
    const Elf64_Rela *relocations = loaded_table(&object, DT_RELA);
    size_t count = loaded_value(&object, DT_RELASZ) / sizeof *relocations;
    struct pages table = pages_of(info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, PT_GNU_RELRO);

    for (size_t i = loaded_value(&object, DT_RELACOUNT); i < count; i++) {
        const Elf64_Rela *relocation = &relocations[i];
        uintptr_t *slot = (uintptr_t *)(info->dlpi_addr + relocation->r_offset);
        if (holds_an_address(relocation) &&
            ELF64_ST_BIND(symbols[ELF64_R_SYM(relocation->r_info)].st_info) == STB_WEAK &&
            is_missing(*slot) && is_writable(info, relocation->r_offset) &&
            pages_protect(&table, PROT_WRITE)) {
            *slot = 0;
            pages_protect(&table, 0);
        }
    }
    return 0;
}

void missing_functions_hide(const struct link_map *self) {
    hide_symbols(self);
    dl_iterate_phdr(clear_weak_references, NULL);
}
