/* Symbols that a loaded object defines, read straight from its dynamic section: unlike dlsym(),
 * this takes no lock, allocates nothing, and looks in that one object alone. */
#pragma once

#include <link.h>

struct dynsym_table {
    Elf64_Sym *symbols; /* also those that the object only uses */
    size_t count;
    const char *names;
};

/* The address that an entry of the dynamic section holds, such as DT_SYMTAB; or NULL. */
void *dynsym_entry(const struct link_map *object, Elf64_Sxword tag);

struct dynsym_table dynsym_table(const struct link_map *object);

/* The default version, if there are several. NULL if the object does not define the name. */
Elf64_Sym *dynsym_find(const struct link_map *object, const char *name);

/* As dynsym_find(), for the symbol's address. The object may be NULL. */
void *dynsym_address(const struct link_map *object, const char *name);

/* The first object from this one on that defines the name, or NULL. */
const struct link_map *dynsym_definer(const struct link_map *first, const char *name);

/* The program, which the loader lists first; and the object that holds this code. */
const struct link_map *dynsym_program(void);
const struct link_map *dynsym_self(void);

/* A symbol that only libc has. Some preloads have gnu_get_libc_version(), to claim a version. */
#define SIGN_OF_GLIBC "__libc_freeres"

const struct link_map *dynsym_libc(void);

/* The object that holds the address, or NULL. Safe in a signal handler. */
const struct link_map *dynsym_object_at(uintptr_t address);
