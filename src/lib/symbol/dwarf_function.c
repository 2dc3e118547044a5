#include "lib/symbol/dwarf_function.h"

#include <dwarf.h>
#include <errno.h>
#include <inttypes.h>

#include "base/array.h"
#include "lib/symbol/demangle.h"

#define REFERENCES_MAX 8
#define NESTING_MAX 16
#define ENCLOSING_FUNCTIONS_MAX 4

struct known_function {
    const void *entry;
    struct function function;
};

struct description {
    const char *name, *linkage_name;
    Dwarf_Die declaration; /* the entry that has the name */
    uint64_t line;
};

void dwarf_functions_done(struct dwarf_functions *functions) {
    free(functions->known);
    hash_index_done(&functions->index);
    buffer_done(&functions->name);
}

const char *dwarf_text_of(struct dwarf_functions *functions, Dwarf_Die *entry, unsigned attribute) {
    Dwarf_Attribute value;
    const char *text = dwarf_formstring(dwarf_attr(entry, attribute, &value));
    return dwarf_image_string(functions->image, text)
               ?: dwarf_image_string(functions->shared, text);
}

uint64_t dwarf_number_of(Dwarf_Die *entry, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, attribute, &value), &number) == 0 ? number : 0;
}

static bool load(struct dwarf_functions *functions, const void *data, size_t size) {
    return dwarf_image_load(functions->image, data, size) ||
           dwarf_image_load(functions->shared, data, size);
}

/* Moves to the entry that this one completes. It may be in another unit, or in the shared file;
 * libdw reads it with the help of its unit's root. */
static bool follow(struct dwarf_functions *functions, Dwarf_Die *entry) {
    Dwarf_Attribute reference;
    Dwarf_Die target, root;
    if ((!dwarf_attr(entry, DW_AT_abstract_origin, &reference) &&
         !dwarf_attr(entry, DW_AT_specification, &reference)) ||
        dwarf_whatform(&reference) == DW_FORM_ref_sig8 || !dwarf_formref_die(&reference, &target) ||
        !dwarf_diecu(&target, &root, NULL, NULL) || !load(functions, root.addr, DWARF_ENTRY_MAX) ||
        !load(functions, target.addr, DWARF_ENTRY_MAX))
        return false;
    *entry = target;
    return true;
}

static struct description describe(struct dwarf_functions *functions, Dwarf_Die entry) {
    struct description found = {0};
    int references = 0;
    do {
        if (!found.linkage_name)
            found.linkage_name = dwarf_text_of(functions, &entry, DW_AT_linkage_name)
                                     ?: dwarf_text_of(functions, &entry, DW_AT_MIPS_linkage_name);
        if (!found.name)
            found.name = dwarf_text_of(functions, &entry, DW_AT_name);
        if (!found.line)
            found.line = dwarf_number_of(&entry, DW_AT_decl_line);
        found.declaration = entry;
    } while (++references < REFERENCES_MAX && follow(functions, &entry));
    return found;
}

/* Replaces an entry by its child that is or holds the target. */
static bool step_toward(Dwarf_Die *entry, const Dwarf_Die *target) {
    Dwarf_Die child, next;
    if (dwarf_child(entry, &child) != 0)
        return false;
    while (child.addr < target->addr && dwarf_siblingof(&child, &next) == 0 &&
           next.addr <= target->addr)
        child = next;
    *entry = child;
    return child.addr <= target->addr;
}

static bool is_cxx(Dwarf_Die *root) {
    uint64_t language = dwarf_number_of(root, DW_AT_language);
    /* A unit that dwz made has no language, and in C nothing encloses a function. */
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           dwarf_tag(root) == DW_TAG_partial_unit;
}

static void append_name(struct dwarf_functions *functions, struct description *function, int depth);

/* NOLINTNEXTLINE(misc-no-recursion): to ENCLOSING_FUNCTIONS_MAX */
static void append_scope(struct dwarf_functions *functions, Dwarf_Die *scope, size_t start,
                         const char *function_name, int depth) {
    struct buffer *out = &functions->name;
    int tag = dwarf_tag(scope);
    const char *name = dwarf_text_of(functions, scope, DW_AT_name);
    if (tag == DW_TAG_subprogram && depth < ENCLOSING_FUNCTIONS_MAX) {
        struct description enclosing = describe(functions, *scope);
        buffer_truncate(out, start);
        append_name(functions, &enclosing, depth + 1);
    } else if (tag == DW_TAG_namespace) {
        buffer_puts(out, name ?: "(anonymous namespace)");
    } else if (tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
               tag == DW_TAG_union_type) {
        const char *unnamed =
            startswith(function_name, "operator()") ? "{lambda}" : "{unnamed type}";
        append_without_templates(name ?: unnamed, out);
        /* One function can have several. */
        uint64_t line = name ? 0 : dwarf_number_of(scope, DW_AT_decl_line);
        if (line > 0 && buffer_status(out) == 0) {
            buffer_truncate(out, out->size - 1);
            buffer_printf(out, " at %" PRIu64 ":%" PRIu64 "}", line,
                          dwarf_number_of(scope, DW_AT_decl_column));
        }
    } else {
        return;
    }
    buffer_puts(out, "::");
}

/* gcc gives no linkage name to a C++ function that is private to its file, as a lambda is. A bare
 * "operator()" says nothing, so the name is put together from the entries around it. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void append_name(struct dwarf_functions *functions, struct description *function,
                        int depth) {
    struct buffer *out = &functions->name;
    if (function->linkage_name && is_mangled(function->linkage_name)) {
        demangle(function->linkage_name, out);
        return;
    }
    /* In C a linkage name is only an assembler's alias, like __GI_memcpy. */
    const char *name = function->name ?: function->linkage_name ?: "";
    const Dwarf_Die *target = &function->declaration;
    Dwarf_Die scope;
    if (!name[0] || !dwarf_diecu(&function->declaration, &scope, NULL, NULL) || !is_cxx(&scope) ||
        !load(functions, scope.addr, (char *)target->addr - (char *)scope.addr)) {
        buffer_puts(out, name);
        return;
    }
    size_t start = out->size;
    for (int i = 0; i < NESTING_MAX && step_toward(&scope, target) && scope.addr != target->addr;
         i++)
        append_scope(functions, &scope, start, name, depth);
    append_without_templates(name, out);
}

bool dwarf_lacks_scope(struct dwarf_functions *functions, Dwarf_Die *entry,
                       const struct function *function) {
    if (streq(profile_text(functions->profile, function->name), "operator()"))
        return true;
    struct description found = describe(functions, *entry);
    Dwarf_Die root;
    return found.name && !found.linkage_name && found.line == 0 &&
           !dwarf_hasattr(&found.declaration, DW_AT_artificial) &&
           dwarf_diecu(entry, &root, NULL, NULL) && is_cxx(&root);
}

int dwarf_function_of(struct dwarf_functions *functions, Dwarf_Die *entry, struct function *out) {
    Dwarf_Die origin = *entry;
    if (dwarf_tag(entry) == DW_TAG_inlined_subroutine)
        follow(functions, &origin);
    uint64_t hash = hash_mix(0, (uintptr_t)origin.addr);
    size_t cursor = 0;
    for (uint32_t i; (i = hash_index_next(&functions->index, hash, &cursor)) != HASH_NONE;) {
        if (functions->known[i].entry == origin.addr) {
            *out = functions->known[i].function;
            return 0;
        }
    }

    struct description found = describe(functions, origin);
    buffer_truncate(&functions->name, 0);
    append_name(functions, &found, 0);
    *out = (struct function){.start_line = (uint32_t)found.line};
    out->name = profile_string(functions->profile, buffer_text(&functions->name));
    out->system_name = profile_string(functions->profile, found.linkage_name ?: found.name ?: "");
    if (buffer_status(&functions->name) < 0 ||
        ARRAY_RESERVE(functions->known, functions->capacity, functions->count + 1) < 0 ||
        hash_index_add(&functions->index, hash, functions->count) < 0)
        return -ENOMEM;
    functions->known[functions->count++] = (struct known_function){origin.addr, *out};
    return 0;
}
