#include "lib/symbol/lookup.h"

#include "lib/symbol/demangle.h"
#include "lib/symbol/object.h"
#include "lib/symbol/symtab.h"

static int compare_lookups(const void *a, const void *b) {
    const struct lookup *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

size_t lookups_from(const struct lookup *lookups, size_t count, uint64_t address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (lookups[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_code_or_data(const ElfW(Sym) * symbol) {
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_OBJECT);
}

static void match(const struct symtab *table, uint64_t bias, struct lookup *lookups, size_t count) {
    struct elf_table symbols;
    symtab_begin(table, &symbols);
    char name[SYMBOL_NAME_MAX];
    for (const ElfW(Sym) * symbol; (symbol = elf_table_next(&symbols));) {
        uint64_t start = bias + symbol->st_value;
        size_t i = is_code_or_data(symbol) ? lookups_from(lookups, count, start) : count;
        for (; i < count && lookups[i].address - start < symbol->st_size; i++) {
            if (lookups[i].name.size > 0 || !symtab_read_name(table, symbol->st_name, name))
                continue;
            demangle(name, &lookups[i].name);
            lookups[i].offset = lookups[i].address - start;
        }
    }
}

/* Where the object's last segment ends in memory; 0 if that cannot be read. */
static int find_end(const struct symbol_module *module, uint64_t *end) {
    _cleanup_(elf_file_freep) struct elf_file *image = NULL;
    int r = elf_file_from_memory(module->header, &image);
    *end = 0;
    for (size_t i = 0; image && i < image->segment_count; i++) {
        const elf_segment *segment = &image->segments[i];
        if (segment->p_type == PT_LOAD)
            *end = MAX(*end, module->bias + segment->p_vaddr + segment->p_memsz);
    }
    return r == -ENOMEM ? r : 0;
}

/* An address there may have been taken while the other object was loaded. */
static bool took_anothers_place(const struct symbol_module *module, uint64_t end,
                                const struct symbol_module *modules, size_t module_count) {
    for (const struct symbol_module *other = modules; other < modules + module_count; other++)
        if (other->header == 0 && other->bias < end && other->limit > module->header)
            return true;
    return false;
}

static int look_in(const struct symbol_module *module, struct lookup *lookups, size_t count) {
    _cleanup_(object_done) struct object object = {module->path, module->build_id, module};
    int r = object_open(&object, NULL);
    struct symtab table;
    if (r == 0 &&
        (symtab_find_full(object.code, &table) || symtab_find_full(object.debug, &table) ||
         symtab_find_dynamic(object.code, &table)))
        match(&table, module->bias, lookups, count);
    return r;
}

int lookup_symbols(const struct symbol_module *modules, size_t module_count, struct lookup *lookups,
                   size_t count) {
    qsort(lookups, count, sizeof *lookups, compare_lookups);
    int r = 0;
    for (size_t i = 0; r == 0 && i < module_count; i++) {
        const struct symbol_module *module = &modules[i];
        size_t first = lookups_from(lookups, count, module->header);
        uint64_t end = 0;
        if (module->header != 0 && first < count)
            r = find_end(module, &end);
        size_t limit = lookups_from(lookups, count, end);
        if (first < limit && !took_anothers_place(module, end, modules, module_count))
            r = look_in(module, lookups + first, limit - first);
    }
    for (size_t i = 0; i < count; i++)
        r = r ?: buffer_status(&lookups[i].name);
    return r;
}
