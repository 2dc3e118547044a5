#include "lib/symbol/object_names.h"

#include <inttypes.h>

#include "base/text.h"
#include "lib/symbol/debug_file.h"
#include "lib/symbol/demangle.h"
#include "lib/symbol/dwarf_image.h"
#include "lib/symbol/dwarf_names.h"
#include "lib/symbol/plt.h"
#include "lib/symbol/symtab.h"

static bool all_have_symbols(const struct sites *sites) {
    for (size_t i = 0; i < sites->count; i++)
        if (!sites->items[i].symbol.name)
            return false;
    return true;
}

/* For the sites without a symbol, the start of their function, or else their own address. */
static void find_starts(const struct extents *extents, struct sites *sites) {
    uint64_t start = 0, size = 0;
    for (size_t i = 0; i < sites->count; i++) {
        struct site *site = &sites->items[i];
        if (site->symbol.name)
            continue;
        if (site->address - start >= size && !extents_find(extents, site->address, &start, &size))
            size = 0;
        site->symbol.start = site->address - start < size ? start : site->address;
    }
}

static int find_symbols(const struct object *object, struct sites *sites) {
    _cleanup_(elf_file_freep) struct elf_file *embedded = NULL;
    struct symtab full, dynamic;
    bool has_full = symtab_find_full(object->debug, &full) || symtab_find_full(object->code, &full);
    int r = 0;
    if (!has_full && object->code) {
        r = debug_file_embedded(object->code, &embedded);
        has_full = symtab_find_full(embedded, &full);
    }
    if (r == 0 && has_full)
        r = symtab_match(&full, sites);
    /* MiniDebugInfo leaves out what the dynamic table has, the best aliases included. */
    if (r == 0 && (embedded || !all_have_symbols(sites)) &&
        symtab_find_dynamic(object->code, &dynamic))
        r = symtab_match(&dynamic, sites);
    if (r == 0)
        r = plt_match(object->code, sites);
    if (r < 0 || all_have_symbols(sites))
        return r;

    _cleanup_(extents_done) struct extents extents = {0};
    r = extents_init(object->code, &extents);
    if (r == 0 && has_full)
        r = symtab_match_unsized(&full, &extents, sites);
    find_starts(&extents, sites);
    return r;
}

static int set_functions(const struct object *object, struct sites *sites) {
    /* In Go, main.cold is a function of its own. */
    const struct elf_file *file = object->code ?: object->debug;
    bool is_go = elf_section_named(file, ".note.go.buildid");
    const char *slash = strrchr(object->path, '/');
    _cleanup_(buffer_done) struct buffer name = {0};
    for (size_t i = 0; i < sites->count; i++) {
        struct site *site = &sites->items[i];
        if (i > 0 && site[-1].symbol.name == site->symbol.name &&
            site[-1].symbol.start == site->symbol.start) {
            site->function = site[-1].function;
            continue;
        }
        const char *symbol = symbol_name(sites, &site->symbol);
        buffer_truncate(&name, 0);
        if (!symbol[0])
            buffer_printf(&name, "%s+0x%" PRIx64, slash ? slash + 1 : object->path,
                          site->symbol.start);
        else if (is_go && !is_mangled(symbol))
            buffer_puts(&name, symbol);
        else
            demangle(symbol, &name);
        site->function.name = profile_string(sites->profile, buffer_text(&name));
        site->function.system_name = profile_string(sites->profile, symbol);
    }
    return buffer_status(&name);
}

/* Whatever goes wrong with DWARF, the symbols are still good. */
static int name_from_dwarf(const struct object *object, struct sites *sites) {
    const struct elf_file *file = dwarf_is_in(object->code) ? object->code : object->debug;
    int r = dwarf_is_in(file) ? dwarf_name_sites(file, sites) : 0;
    if (r == 0 || r == -ECANCELED)
        return r;
    if (r == -EFBIG)
        profile_comment(sites->profile,
                        "Lines and inline frames are missing for %s (its debug information needs "
                        "more than %s of memory).",
                        object->path, text_bytes(DWARF_MEMORY_MAX, AMOUNT_WHOLE).text);
    else
        profile_comment(sites->profile, "Lines and inline frames are missing for %s (%s).",
                        object->path,
                        r == -ENOMEM ? "out of memory" : "its debug information is damaged");
    return 0;
}

int object_name_sites(const struct object *object, struct sites *sites) {
    bool loaded = false;
    int r = find_symbols(object, sites);
    if (r == 0)
        r = object_check_still_loaded(object, &loaded);
    if (r < 0)
        return r;
    if (!loaded) {
        profile_comment(sites->profile, "No names for %s (it was unloaded while it was read).",
                        object->path);
        return 0;
    }
    r = set_functions(object, sites);
    if (r == 0)
        r = name_from_dwarf(object, sites);
    for (size_t i = 0; r == 0 && i < sites->count; i++)
        if (sites->profile->locations[sites->items[i].location].line_count == 0)
            site_name(sites, &sites->items[i], &sites->items[i].function);
    return r;
}
