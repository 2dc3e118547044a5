/* Reading Python's strings. Safe in a signal handler. */
#pragma once

#include "preload/interpreter/memory.h"
#include "preload/python/layout.h"

/* Writes up to `limit` characters as UTF-8, "..." if there are more, and a NUL. Returns where that
 * ends, or NULL if the string cannot be read. */
char *python_copy_text(const struct python_layout *layout, struct memory *memory, uintptr_t string,
                       size_t limit, char *out);

/* Adds the same characters to a hash. It checks no address, so the string must be alive. 0 for a
 * string that cannot be copied, or that keeps its characters elsewhere, as a subclass's does. */
uint64_t python_hash_text(const struct python_layout *layout, const uint8_t *string, size_t limit,
                          uint64_t hash);
