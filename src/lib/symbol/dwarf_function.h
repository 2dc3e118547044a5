/* The name of the function that a DWARF entry stands for. Our threads. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/symbol/dwarf_image.h"

/* Enough for the attributes of any entry that describes a unit or a function. */
#define DWARF_ENTRY_MAX KIB

/* Set the first three members. A function is inlined in many places, so names are remembered. */
struct dwarf_functions {
    struct profile *profile;
    struct dwarf_image *image, *shared;

    struct known_function *known;
    size_t count, capacity;
    struct hash_index index;
    struct buffer name;
};

void dwarf_functions_done(struct dwarf_functions *functions);

/* The entry must be loaded. The function has no file, and no name if none could be read. */
int dwarf_function_of(struct dwarf_functions *functions, Dwarf_Die *entry, struct function *out);

/* Whether a C++ function has only its last name, as with clang's -gline-tables-only, or a lambda
 * with gcc's -g1. `function` is what dwarf_function_of() gave. */
bool dwarf_lacks_scope(struct dwarf_functions *functions, Dwarf_Die *entry,
                       const struct function *function);

/* An attribute of a loaded entry: NULL or 0 if it is missing. */
const char *dwarf_text_of(struct dwarf_functions *functions, Dwarf_Die *entry, unsigned attribute);
uint64_t dwarf_number_of(Dwarf_Die *entry, unsigned attribute);
