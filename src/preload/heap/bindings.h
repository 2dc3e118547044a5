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
 * for those that it binds later. False if any of that cannot be done. Inside the first
 * allocation, when there is no other thread. */
bool bindings_change(const struct link_map *library, const struct binding *bindings, size_t count);
