#include "lib/symbol/dwarf_unit.h"

#include <dwarf.h>

#include "base/array.h"

#define DEPTH_MAX 256

/* A function, or an inlined call in one. site.scope and parent count from 1; 0 is none. */
struct scope {
    uint32_t parent;
    struct function function;
    struct source_position call;
};

void unit_reader_done(struct unit_reader *reader) {
    dwarf_functions_done(&reader->functions);
    line_table_done(&reader->lines);
    free(reader->scopes);
}

/* Parser::run and Writer::run are both "run" then. Only the place of the call tells them apart. */
static int add_place_of_call(struct unit_reader *reader, struct scope *scope) {
    struct profile *profile = reader->sites->profile;
    uint32_t path = line_table_path(&reader->lines, profile, scope->call.file);
    _cleanup_(buffer_done) struct buffer name = {0};
    buffer_printf(&name, "%s (inlined at %s:%u:%u)", profile_text(profile, scope->function.name),
                  basename(profile_text(profile, path)), (unsigned)scope->call.line,
                  (unsigned)scope->call.column);
    scope->function.name = profile_string(profile, buffer_text(&name));
    return buffer_status(&name);
}

/* Moves the sites that the entry covers from the parent into a new scope. Returns that, or 0 if
 * there are none. */
static int claim(struct unit_reader *reader, Dwarf_Die *entry, uint32_t parent) {
    struct sites *sites = reader->sites;
    size_t claimed = 0;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(entry, at, &base, &start, &end)) > 0;) {
        if (end <= start || !sites_code_has(sites, start))
            continue;
        FOREACH_SITE_IN(i, sites, start, end - start) {
            if (sites->items[i].scope == parent) {
                sites->items[i].scope = reader->scope_count + 1;
                claimed++;
            }
        }
    }
    if (claimed == 0)
        return 0;
    if (parent == 0)
        reader->unclaimed -= claimed;

    struct scope scope = {parent, .call = {dwarf_number_of(entry, DW_AT_call_file),
                                           dwarf_number_of(entry, DW_AT_call_line),
                                           dwarf_number_of(entry, DW_AT_call_column)}};
    if (dwarf_function_of(&reader->functions, entry, &scope.function) < 0 ||
        ARRAY_RESERVE(reader->scopes, reader->scope_capacity, reader->scope_count + 1) < 0)
        return -ENOMEM;
    if (parent != 0 && dwarf_lacks_scope(&reader->functions, entry, &scope.function) &&
        add_place_of_call(reader, &scope) < 0)
        return -ENOMEM;
    reader->scopes[reader->scope_count++] = scope;
    return (int)reader->scope_count;
}

static bool usually_holds_code(int tag) {
    return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* NOLINTNEXTLINE(misc-no-recursion): to DEPTH_MAX */
static int walk(struct unit_reader *reader, Dwarf_Die *parent, uint32_t scope, bool everywhere,
                int depth) {
    Dwarf_Die entry;
    if (depth == DEPTH_MAX || dwarf_child(parent, &entry) != 0)
        return 0;
    do {
        /* Corrupt links between siblings could lead through the same entries without end. */
        if (reader->steps_left == 0)
            return 0;
        reader->steps_left--;

        int tag = dwarf_tag(&entry), r = 0;
        if (tag == DW_TAG_subprogram || (tag == DW_TAG_inlined_subroutine && scope != 0))
            r = claim(reader, &entry, tag == DW_TAG_subprogram ? 0 : scope);
        if (r > 0)
            r = walk(reader, &entry, r, everywhere, depth + 1);
        else if (r == 0 && usually_holds_code(tag))
            r = walk(reader, &entry, scope, everywhere, depth + 1);
        else if (r == 0 && everywhere && reader->unclaimed > 0)
            r = walk(reader, &entry, 0, everywhere, depth + 1);
        if (r < 0)
            return r;
    } while ((scope != 0 || reader->unclaimed > 0) && dwarf_siblingof(&entry, &entry) == 0);
    return 0;
}

static struct line make_line(struct unit_reader *reader, struct function function,
                             struct source_position position) {
    struct profile *profile = reader->sites->profile;
    function.filename = line_table_path(&reader->lines, profile, position.file);
    if (!function.filename)
        position = (struct source_position){0};
    return (struct line){profile_function(profile, &function), position.line, position.column};
}

static void name_site(struct unit_reader *reader, const struct site *site) {
    struct line lines[DEPTH_MAX + 1];
    size_t count = 0;
    struct source_position position = site->position;
    const struct scope *scope = site->scope ? &reader->scopes[site->scope - 1] : NULL;
    for (; scope && scope->parent; scope = &reader->scopes[scope->parent - 1]) {
        if (scope->function.name)
            lines[count++] = make_line(reader, scope->function, position);
        position = scope->call;
    }
    /* The symbol is what callers know: DWARF has __libc_malloc where it has malloc. */
    struct function outer = site->function;
    if (scope && !site->symbol.name && scope->function.name)
        outer = scope->function;
    outer.start_line = scope ? scope->function.start_line : 0;
    lines[count++] = make_line(reader, outer, position);
    profile_set_lines(reader->sites->profile, site->location, lines, count);
}

static int match_lines(struct unit_reader *reader, Dwarf_Die *root) {
    line_table_clear(&reader->lines);
    if (!dwarf_hasattr(root, DW_AT_stmt_list))
        return 0;
    int r = line_table_load(&reader->lines, reader->functions.image,
                            dwarf_number_of(root, DW_AT_stmt_list),
                            dwarf_text_of(&reader->functions, root, DW_AT_comp_dir));
    line_table_match(&reader->lines, reader->sites);
    return r;
}

int unit_name_sites(struct unit_reader *reader, Dwarf_Die *root, uint64_t size,
                    struct sites *sites) {
    struct dwarf_image *image = reader->functions.image;
    if (!dwarf_image_load(image, root->addr, size))
        return image->budget->status;
    reader->sites = sites;
    reader->unclaimed = sites->count;
    reader->scope_count = 0;
    reader->steps_left = 2 * size;

    int r = match_lines(reader, root);
    if (r == 0)
        r = walk(reader, root, 0, false, 0);
    /* Most of a unit is types. Only a few functions, such as lambdas, are defined within one. */
    if (r == 0 && reader->unclaimed > 0)
        r = walk(reader, root, 0, true, 0);
    if (r == 0)
        r = image->budget->status;
    for (size_t i = 0; r == 0 && i < sites->count; i++)
        name_site(reader, &sites->items[i]);
    return r < 0 ? r : buffer_status(&reader->lines.path);
}
