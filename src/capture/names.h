/* Naming a profile's addresses against this process's objects. Our threads. */
#pragma once

#include "symbol/symbolize.h"

void names_init(void);

/* Fills in the scope's modules, and runs symbolize(). */
int names_resolve(struct profile *profile, struct symbol_scope scope, struct error *error);

bool names_ever_resolved(void);
