/* Leading the calls of a library's function to one of ours, without exporting its name. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct binding {
    const char *name;
    void *theirs; /* NULL if the library has no such function */
    void *ours;
};

/* Changes the references that the loader has bound to these functions, and the library's symbols,
 * for those that it binds later. False if any of that cannot be done. Only as the process
 * starts, when nothing else is loading. */
bool bindings_change(const struct link_map *library, const struct binding *bindings, size_t count);

/* The same for the pointers through which the loader calls the allocator. False unless each of
 * these was found. */
bool bindings_change_loaders(const struct binding *bindings, size_t count);

/* Makes our own calls skip the wrappers of libc's functions that the program or another preload
 * has, such as fakeroot's or faketime's. Those are not made for a thread with other descriptors,
 * which an exec can end at any moment, and they would tell us lies. A sanitizer's stay. */
void bindings_pass_by_wrappers(void);
