/* Naming a profile's addresses against this process's objects. Our threads. */
#pragma once

#include "base/buffer.h"
#include "lib/symbol/symbolize.h"

void names_init(void);

/* Fills in the scope's modules, and runs symbolize(). */
int names_resolve(struct profile *profile, struct symbol_scope scope, struct error *error);

/* The build ids of this process's objects, as a text; and naming all that is not among them. */
int names_list_objects(struct buffer *out);
int names_resolve_except(struct profile *profile, struct symbol_scope scope, const char *objects,
                         struct error *error);

bool names_ever_resolved(void);
