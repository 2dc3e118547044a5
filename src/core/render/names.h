/* Naming a profile's addresses against this process's objects. Our threads. */
#pragma once

#include "base/buffer.h"
#include "lib/symbol/symbolize.h"

void names_init(void);

/* Fills in the scope's modules, and runs symbolize(). */
int names_resolve(struct profile *profile, struct symbol_scope scope, struct error *error);

/* Appends the build ids of this process's loaded objects, with spaces between them. */
int names_list_objects(struct buffer *out);

/* As names_resolve(), but leaves out the objects in such a list. */
int names_resolve_except(struct profile *profile, struct symbol_scope scope, const char *objects,
                         struct error *error);

/* Names only the code in deleted files and memfds, which nobody can once the process is gone. */
int names_resolve_deleted(struct profile *profile, struct error *error);

bool names_ever_resolved(void);
