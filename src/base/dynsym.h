/* Symbols that a loaded object defines, read straight from its dynamic section: unlike dlsym(),
 * this takes no lock, allocates nothing, and looks in that one object alone. */
#pragma once

#include <link.h>

/* NULL if the object does not define the name. */
Elf64_Sym *dynsym_find(const struct link_map *object, const char *name);

/* The first object from this one on that defines the name, or NULL. */
const struct link_map *dynsym_definer(const struct link_map *first, const char *name);

/* The program, which the loader lists first; and the object that holds this code. */
const struct link_map *dynsym_program(void);
const struct link_map *dynsym_self(void);
