/* The file of a loaded library that no path leads to: a memfd, or a file that was deleted. Our
 * threads. */
#pragma once

#include "lib/symbol/symbolize.h"

/* Gets a path under /proc that may open the file. A result other than 0 ends the search. */
typedef int nameless_file_fn(void *context, const char *path);

/* Offers the descriptors that the program has open for a file of the module's name, and then the
 * mapping itself, which only a privileged process may open. Returns the last result. */
int nameless_file_find(const struct symbol_module *module, nameless_file_fn *offer, void *context);
