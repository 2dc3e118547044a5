/* Names from ELF symbol tables. Our threads. */
#pragma once

#include "lib/symbol/extents.h"
#include "lib/symbol/site.h"

struct symtab {
    const struct elf_file *file;
    uint64_t offset, size, names_offset, names_size;
};

/* False if the file, which may be NULL, has no such table. The dynamic one needs no sections. */
bool symtab_find_full(const struct elf_file *file, struct symtab *table);
bool symtab_find_dynamic(const struct elf_file *file, struct symtab *table);

static inline void symtab_begin(const struct symtab *table, struct elf_table *symbols) {
    *symbols = (struct elf_table){table->file, table->offset, table->size, sizeof(ElfW(Sym))};
}

/* Without its version ("@@GLIBC_2.14"). False if the name is empty, too long or unreadable. */
bool symtab_read_name(const struct symtab *table, uint32_t position,
                      char name[static SYMBOL_NAME_MAX]);

/* Gives each site the symbol that covers it, unless the site has a better one. */
int symtab_match(const struct symtab *table, struct sites *sites);

/* Assembly often has functions without a size. In a full table such a one reaches to the next
 * symbol, unless the unwind tables say that it ends sooner. For sites that have no symbol. */
int symtab_match_unsized(const struct symtab *table, const struct extents *extents,
                         struct sites *sites);
