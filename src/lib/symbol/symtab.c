#include "lib/symbol/symtab.h"

#define SYMBOLS_PER_CANCEL_CHECK 65536
#define GUIDE_SLICES 8192

bool symtab_find_full(const struct elf_file *file, struct symtab *table) {
    const elf_section *symbols = file ? elf_section_of_type(file, SHT_SYMTAB) : NULL;
    if (!symbols || symbols->sh_link >= file->section_count)
        return false;
    const elf_section *names = &file->sections[symbols->sh_link];
    *table = (struct symtab){file, symbols->sh_offset, symbols->sh_size, names->sh_offset,
                             names->sh_size};
    return names->sh_type == SHT_STRTAB;
}

/* The table's size is recorded nowhere, but its last symbol ends the hash table's last chain. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t offset) {
    struct {
        uint32_t bucket_count, first_symbol, filter_size, filter_shift;
    } header;
    if (!elf_read(file, offset, sizeof header, &header))
        return 0;
    const uint64_t word = sizeof(uint32_t);
    offset += sizeof header + (uint64_t)header.filter_size * sizeof(ElfW(Addr));
    struct elf_table buckets = {file, offset, header.bucket_count * word, word};
    uint64_t last = 0;
    for (const uint32_t *bucket; (bucket = elf_table_next(&buckets));)
        last = MAX(last, *bucket);
    if (last < header.first_symbol)
        return header.first_symbol;

    offset += (header.bucket_count + last - header.first_symbol) * word;
    for (uint32_t hash, i = 0; i < 4096 && elf_read(file, offset + i * word, word, &hash); i++)
        if (hash & 1)
            return last + i + 1;
    return 0;
}

static uint64_t dynamic_offset(const struct elf_file *file, uint64_t address) {
    /* The loader adds the bias to these in memory, where the segment is writable. */
    uint64_t offset;
    return elf_offset_of(file, address - file->bias, &offset) ||
                   elf_offset_of(file, address, &offset)
               ? offset
               : 0;
}

bool symtab_find_dynamic(const struct elf_file *file, struct symtab *table) {
    const elf_segment *segment = file ? elf_segment_of_type(file, PT_DYNAMIC) : NULL;
    if (!segment)
        return false;
    *table = (struct symtab){file};
    uint64_t hash = 0, gnu_hash = 0;
    struct elf_table entries = {file, segment->p_offset, segment->p_filesz, sizeof(ElfW(Dyn))};
    for (const ElfW(Dyn) * entry; (entry = elf_table_next(&entries)) && entry->d_tag != DT_NULL;) {
        if (entry->d_tag == DT_SYMTAB)
            table->offset = dynamic_offset(file, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_STRTAB)
            table->names_offset = dynamic_offset(file, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_STRSZ)
            table->names_size = entry->d_un.d_val;
        else if (entry->d_tag == DT_HASH)
            hash = dynamic_offset(file, entry->d_un.d_ptr);
        else if (entry->d_tag == DT_GNU_HASH)
            gnu_hash = dynamic_offset(file, entry->d_un.d_ptr);
    }
    const elf_section *section = elf_section_of_type(file, SHT_DYNSYM);
    uint32_t counts[2];
    if (section)
        table->size = section->sh_size;
    else if (hash && elf_read(file, hash, sizeof counts, counts))
        table->size = counts[1] * sizeof(ElfW(Sym));
    else if (gnu_hash)
        table->size = count_by_gnu_hash(file, gnu_hash) * sizeof(ElfW(Sym));
    return table->offset && table->names_offset && table->size;
}

bool symtab_read_name(const struct symtab *table, uint32_t position,
                      char name[static SYMBOL_NAME_MAX]) {
    uint64_t left = position < table->names_size ? table->names_size - position : 0;
    left = MIN(left, SYMBOL_NAME_MAX);
    for (size_t done = 0, step = 256; done < left; done += step, step *= 4) {
        step = MIN(step, left - done);
        if (!elf_read(table->file, table->names_offset + position + done, step, name + done))
            return false;
        if (memchr(name + done, '\0', step)) {
            *strchrnul(name, '@') = '\0';
            return name[0] != '\0';
        }
    }
    return false;
}

/* The first site in each slice of the addresses. Every symbol is looked up, in no order, and a
 * search through all sites would be most of the time that a large program takes. */
struct guide {
    const struct sites *sites;
    uint64_t start;
    unsigned shift;
    uint32_t first[GUIDE_SLICES + 1];
};

static void guide_init(const struct sites *sites, struct guide *guide) {
    *guide = (struct guide){sites, sites->items[0].address};
    while ((sites->items[sites->count - 1].address - guide->start) >> guide->shift >= GUIDE_SLICES)
        guide->shift++;
    for (size_t slice = 0, i = 0; slice <= GUIDE_SLICES; slice++) {
        while (i < sites->count && (sites->items[i].address - guide->start) >> guide->shift < slice)
            i++;
        guide->first[slice] = i;
    }
}

/* As sites_from(). */
static size_t guide_find(const struct guide *guide, uint64_t address) {
    if (address < guide->start)
        return 0;
    uint64_t slice = (address - guide->start) >> guide->shift;
    return slice >= GUIDE_SLICES
               ? guide->sites->count
               : sites_search(guide->sites, guide->first[slice], guide->first[slice + 1], address);
}

static bool is_code(const ElfW(Sym) * symbol) {
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

static bool is_local(const ElfW(Sym) * symbol) {
    return ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
}

/* Lower for the alias that a programmer would have written: malloc before __libc_malloc. The
 * vdso's plain aliases are the exception, since they repeat the names of their callers in libc. */
static uint64_t alias_rank(const char *name, bool local) {
    uint64_t underscores = startswith(name, "__vdso_") ? 0 : strspn(name, "_") + 1;
    return underscores << 32 | (uint64_t)local << 31 | strlen(name);
}

static bool is_better(const struct sites *sites, const struct symbol *symbol, const char *name,
                      const struct symbol *other) {
    if (!other->name)
        return true;
    if (symbol->start != other->start)
        return symbol->start > other->start;
    const char *other_name = symbol_name(sites, other);
    uint64_t rank = alias_rank(name, symbol->is_local);
    uint64_t other_rank = alias_rank(other_name, other->is_local);
    return rank != other_rank ? rank < other_rank : strcmp(name, other_name) < 0;
}

static void offer(const struct symtab *table, const ElfW(Sym) * entry, struct sites *sites) {
    struct symbol symbol = {entry->st_value, entry->st_size, .is_local = is_local(entry)};
    char name[SYMBOL_NAME_MAX];
    name[0] = '\0';
    FOREACH_SITE_IN(i, sites, symbol.start, symbol.size) {
        if (!name[0] && !symtab_read_name(table, entry->st_name, name))
            return;
        if (!is_better(sites, &symbol, name, &sites->items[i].symbol))
            continue;
        if (!symbol.name)
            symbol.name = sites_add_name(sites, name, "");
        sites->items[i].symbol = symbol;
    }
}

int symtab_match(const struct symtab *table, struct sites *sites) {
    struct guide guide;
    guide_init(sites, &guide);
    struct elf_table symbols;
    symtab_begin(table, &symbols);
    size_t seen = 0;
    for (const ElfW(Sym) * symbol; (symbol = elf_table_next(&symbols));) {
        if (++seen % SYMBOLS_PER_CANCEL_CHECK == 0 && is_cancelled(sites->scope))
            return -ECANCELED;
        size_t i = is_code(symbol) ? guide_find(&guide, symbol->st_value) : sites->count;
        if (i < sites->count && sites->items[i].address - symbol->st_value < symbol->st_size)
            offer(table, symbol, sites);
    }
    return buffer_status(&sites->names);
}

static bool unsized_reaches(const struct symtab *table, const struct extents *extents,
                            const ElfW(Sym) * symbol, uint64_t address) {
    if (symbol->st_size > 0 || symbol->st_shndx >= table->file->section_count)
        return false;
    const elf_section *section = &table->file->sections[symbol->st_shndx];
    if (!(section->sh_flags & SHF_EXECINSTR) || address - section->sh_addr >= section->sh_size)
        return false;
    uint64_t start, size;
    bool described = extents_find(extents, address, &start, &size);
    if (described && start >= symbol->st_value)
        return start == symbol->st_value && address - start < size;
    /* A symbol without a type may be any marker, such as the start of a section. */
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* Of the symbols at one address, one with a size ends the reach of those without. */
static int unsized_rank(const ElfW(Sym) * symbol) {
    return (symbol->st_size > 0) * 4 + (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC) * 2 +
           !is_local(symbol);
}

int symtab_match_unsized(const struct symtab *table, const struct extents *extents,
                         struct sites *sites) {
    /* For each site, the last symbol between the site before it and itself. */
    _cleanup_(freep) ElfW(Sym) *nearest = calloc(sites->count, sizeof *nearest);
    if (!nearest)
        return -ENOMEM;
    struct guide guide;
    guide_init(sites, &guide);
    struct elf_table symbols;
    symtab_begin(table, &symbols);
    for (const ElfW(Sym) * symbol; (symbol = elf_table_next(&symbols));) {
        size_t i = is_code(symbol) ? guide_find(&guide, symbol->st_value) : sites->count;
        if (i < sites->count && (symbol->st_value > nearest[i].st_value ||
                                 (symbol->st_value == nearest[i].st_value &&
                                  unsized_rank(symbol) > unsized_rank(&nearest[i]))))
            nearest[i] = *symbol;
    }

    const ElfW(Sym) *last = NULL;
    struct symbol symbol = {0};
    for (size_t i = 0; i < sites->count; i++) {
        struct site *site = &sites->items[i];
        if (nearest[i].st_value) {
            last = &nearest[i];
            symbol = (struct symbol){.start = last->st_value};
        }
        if (site->symbol.name || !last || !unsized_reaches(table, extents, last, site->address))
            continue;
        char name[SYMBOL_NAME_MAX];
        /* "$x" and the like only tell an Arm disassembler that code follows. */
        if (!symbol.name && symtab_read_name(table, last->st_name, name) && name[0] != '$')
            symbol.name = sites_add_name(sites, name, "");
        site->symbol = symbol;
    }
    return buffer_status(&sites->names);
}
