#include "lib/symbol/dwarf_names.h"

#include <dwarf.h>
#include <setjmp.h>

#include "base/array.h"
#include "lib/symbol/debug_file.h"
#include "lib/symbol/dwarf_unit.h"
#include "lib/symbol/symbolize.h"

/* What libdw keeps until the end, measured and rounded up: for knowing of a unit, and for the
 * abbreviations of one that it has looked into. */
#define UNIT_KNOWN_COST 1280
#define UNIT_READ_COST (24 * KIB)

#define UNITS_PER_CHECK 256

struct unit {
    uint64_t offset, root, end;
    bool is_indexed; /* in .debug_aranges */
};

struct lookup {
    struct sites *sites;
    struct dwarf_budget budget;
    struct elf_file *shared_file;
    struct dwarf_image image, shared;
    struct unit *units; /* site.unit counts from 1 */
    size_t unit_count, unit_capacity, unplaced;
    struct unit_reader reader;
    jmp_buf out_of_memory;
};

/* libdw's handler takes no argument and must not return. Its own exits. */
static _Thread_local struct lookup *current;

static __attribute__((noreturn)) void leave_libdw(void) {
    longjmp(current->out_of_memory, 1);
}

static int may_continue(const struct lookup *lookup) {
    if (is_cancelled(lookup->sites->scope))
        return -ECANCELED;
    return dwarf_has_headroom() ? lookup->budget.status : -ENOMEM;
}

static bool load_root(struct dwarf_image *image, const struct unit *unit, Dwarf_Die *root) {
    dwarf_image_trim(image);
    return dwarf_image_load(image, image->sections[DEBUG_INFO].data + unit->root,
                            DWARF_ENTRY_MAX) &&
           dwarf_offdie(image->dwarf, unit->root, root);
}

/* libdw reads the headers of all units up to the one that it needs, and only once. So it is shown
 * each of them now, while that one is loaded. */
static int list_units(struct lookup *lookup, struct dwarf_image *image) {
    const struct dwarf_section *info = &image->sections[DEBUG_INFO];
    struct unit unit = {0};
    for (size_t i = 0; unit.offset < info->size; i++, unit.offset = unit.end) {
        int r = i % UNITS_PER_CHECK == 0 ? may_continue(lookup) : 0;
        if (r < 0)
            return r;
        size_t header_size;
        Dwarf_Die root;
        if (!dwarf_budget_take(&lookup->budget, UNIT_KNOWN_COST) ||
            !dwarf_image_load(image, info->data + unit.offset, DWARF_ENTRY_MAX))
            return lookup->budget.status;
        if (dwarf_next_unit(image->dwarf, unit.offset, &unit.end, &header_size, NULL, NULL, NULL,
                            NULL, NULL, NULL) != 0)
            return -EBADMSG;
        unit.root = unit.offset + header_size;
        if (unit.end <= unit.offset || unit.end > info->size)
            return -EBADMSG;
        if (unit.root >= unit.end || !load_root(image, &unit, &root) || image != &lookup->image)
            continue;
        if (ARRAY_RESERVE(lookup->units, lookup->unit_capacity, lookup->unit_count + 1) < 0)
            return -ENOMEM;
        lookup->units[lookup->unit_count++] = unit;
    }
    return 0;
}

static int open_image(struct lookup *lookup, const struct elf_file *file,
                      struct dwarf_image *image) {
    int r = may_continue(lookup);
    if (r == 0)
        r = dwarf_image_init(file, &lookup->budget, image);
    if (r < 0)
        return r;
    dwarf_new_oom_handler(image->dwarf, leave_libdw);
    return list_units(lookup, image);
}

/* The first unit to cover a site has it: that is the copy of an inline function that linkers keep.
 */
static void place_range(struct lookup *lookup, const struct unit *unit, uint64_t start,
                        uint64_t size) {
    struct sites *sites = lookup->sites;
    if (!sites_code_has(sites, start))
        return;
    FOREACH_SITE_IN(i, sites, start, size) {
        if (sites->items[i].unit == 0) {
            sites->items[i].unit = unit - lookup->units + 1;
            lookup->unplaced--;
        }
    }
}

static int compare_unit_offset(const void *offset, const void *unit) {
    uint64_t a = *(const uint64_t *)offset, b = ((const struct unit *)unit)->offset;
    return (a > b) - (a < b);
}

static void place_by_index(struct lookup *lookup) {
    const struct dwarf_section *section = &lookup->image.sections[DEBUG_ARANGES];
    for (struct reader rest = {section->data, section->data + section->size};
         reader_has_more(&rest);) {
        const uint8_t *start = rest.at;
        size_t offset_size;
        struct reader table = read_table(&rest, &offset_size);
        uint64_t version = read_fixed(&table, 2), offset = read_fixed(&table, offset_size);
        size_t size = read_fixed(&table, 1), segment_size = read_fixed(&table, 1);
        struct unit *unit =
            bsearch(&offset, lookup->units, lookup->unit_count, sizeof *unit, compare_unit_offset);
        if (version != 2 || size != sizeof(void *) || segment_size != 0 || !unit)
            continue;
        unit->is_indexed = true;
        read_bytes(&table, (size_t)(start - table.at) % (2 * size)); /* padding */
        while (reader_has_more(&table)) {
            uint64_t address = read_fixed(&table, size);
            place_range(lookup, unit, address, read_fixed(&table, size));
        }
    }
}

/* clang writes no index, and a program can mix its units with gcc's. */
static int place_by_roots(struct lookup *lookup) {
    for (size_t i = 0; i < lookup->unit_count && lookup->unplaced > 0; i++) {
        int r = i % UNITS_PER_CHECK == 0 ? may_continue(lookup) : 0;
        if (r < 0)
            return r;
        const struct unit *unit = &lookup->units[i];
        Dwarf_Die root;
        if (unit->is_indexed || !load_root(&lookup->image, unit, &root))
            continue;
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&root, at, &base, &start, &end)) > 0;)
            place_range(lookup, unit, start, end > start ? end - start : 0);
    }
    return 0;
}

static int compare_by_unit(const void *left, const void *right) {
    const struct site *a = left, *b = right;
    if (a->unit != b->unit)
        return a->unit < b->unit ? -1 : 1;
    return (a->address > b->address) - (a->address < b->address);
}

static int name_unit(struct lookup *lookup, const struct unit *unit, struct sites *sites) {
    dwarf_budget_take(&lookup->budget, UNIT_READ_COST);
    dwarf_image_trim(&lookup->shared);
    int r = may_continue(lookup);
    Dwarf_Die root;
    if (r < 0 || !load_root(&lookup->image, unit, &root))
        return r;
    return unit_name_sites(&lookup->reader, &root, unit->end - unit->root, sites);
}

static int name_units(struct lookup *lookup) {
    const struct sites *all = lookup->sites;
    qsort(all->items, all->count, sizeof *all->items, compare_by_unit);
    int r = 0;
    for (size_t first = lookup->unplaced, end = first; r == 0 && first < all->count; first = end) {
        uint32_t unit = all->items[first].unit;
        while (end < all->count && all->items[end].unit == unit)
            end++;
        struct sites part = *all;
        part.items += first;
        part.count = end - first;
        r = name_unit(lookup, &lookup->units[unit - 1], &part);
    }
    return r < 0 ? r : lookup->budget.status;
}

static int run(struct lookup *lookup, const struct elf_file *file) {
    if (setjmp(lookup->out_of_memory) != 0)
        return -ENOMEM;
    int r = open_image(lookup, file, &lookup->image);
    if (r < 0 || lookup->unit_count == 0)
        return r < 0 ? r : -EBADMSG;
    place_by_index(lookup);
    r = place_by_roots(lookup);
    if (r < 0 || lookup->unplaced == lookup->sites->count)
        return r;

    r = debug_file_shared(lookup->sites->scope->debug_folder, file, &lookup->shared_file);
    if (r == 0 && lookup->shared_file)
        r = open_image(lookup, lookup->shared_file, &lookup->shared);
    if (r < 0)
        return r;
    if (lookup->shared.dwarf)
        dwarf_setalt(lookup->image.dwarf, lookup->shared.dwarf);
    return name_units(lookup);
}

static void find_code(const struct elf_file *file, struct sites *sites) {
    sites->code_start = UINT64_MAX;
    for (size_t i = 0; i < file->section_count; i++) {
        const elf_section *section = &file->sections[i];
        if (section->sh_flags & SHF_EXECINSTR) {
            sites->code_start = MIN(sites->code_start, section->sh_addr);
            sites->code_limit = MAX(sites->code_limit, section->sh_addr + section->sh_size);
        }
    }
}

int dwarf_name_sites(const struct elf_file *file, struct sites *sites) {
    struct lookup lookup = {sites, {DWARF_MEMORY_MAX}, .unplaced = sites->count};
    lookup.reader.functions =
        (struct dwarf_functions){sites->profile, &lookup.image, &lookup.shared};
    find_code(file, sites);
    current = &lookup;
    int r = run(&lookup, file);
    current = NULL;

    unit_reader_done(&lookup.reader);
    free(lookup.units);
    dwarf_image_done(&lookup.image);
    dwarf_image_done(&lookup.shared);
    elf_file_free(lookup.shared_file);
    return r;
}

void symbolize_prepare_thread(void) {
    current = NULL;
    dwarf_errno();
    elf_errno();
}
