/* The loader's objects, read without a call of libc's: a sanitizer that stands in front of libc
 * may not have started yet. Works under glibc and musl. Safe anywhere. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

/* The program, which the loader lists first; and this library. */
const struct link_map *loaded_program(void);
const struct link_map *loaded_self(void);

/* An entry of the object's dynamic section, as a number or as an address. 0 if there is none. */
uintptr_t loaded_value(const struct link_map *object, Elf64_Sxword tag);
void *loaded_table(const struct link_map *object, Elf64_Sxword tag);

/* The address of the name's default version in this one object, or NULL. */
void *loaded_symbol(const struct link_map *object, const char *name);

/* The same in the first object, from this one on, that has it. */
void *loaded_search(const struct link_map *first, const char *name);

/* The same in glibc or musl itself. A stub would lead back to us, and so would another preload's
 * wrapper when it calls dlsym(). */
void *loaded_libc_symbol(const char *name);

/* Also finds a function that libc keeps only for old programs. */
void *loaded_search_any_version(const struct link_map *first, const char *name);

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *skip_prefix(const char *text, const char *prefix) {
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}
