/* One program or library, and those of its files that are proven to match the code that ran.
 * Our threads. */
#pragma once

#include "lib/symbol/elf_file.h"
#include "lib/symbol/symbolize.h"

struct object {
    const char *path, *build_id;
    const struct symbol_module *module; /* NULL if it is known only from a profile's mapping */

    struct elf_file *code;  /* its file, or else its image in memory; or NULL */
    struct elf_file *debug; /* its separate debug file, or NULL */
    const char *problem;    /* why its file is of no use, or NULL */
};

/* Set the first three members before. Fails only with -ENOMEM. */
int object_open(struct object *object, const char *debug_folder);
void object_done(struct object *object);

/* Whether what was read from memory was this object's: another may have taken its place. */
int object_check_still_loaded(const struct object *object, bool *loaded);

/* The address in the object's headers for one in a mapping of any run; false if it is not code. */
bool object_address(const struct object *object, const struct mapping *mapping, uint64_t address,
                    uint64_t *result);
