/* From a profile of addresses to the bytes that a user gets: name, filter, write. Routes and the
 * recorder both come through here. Our threads. */
#pragma once

#include "lib/format/shape.h"
#include "lib/symbol/symbolize.h"

struct rendering {
    const struct shape *shape; /* with its format chosen */
    struct symbol_scope scope; /* without modules: this process's are filled in */
    bool of_allocations;       /* operator new is then dropped from the leaf end of stacks */
};

/* Appends to out. May replace *profile. */
int render_profile(const struct rendering *rendering, struct profile **profile, struct error *error,
                   struct buffer *out);

/* Writes a piece: pprof that another process will merge with others, and then render. That process
 * names what is in files, so only what a JIT made is named here. If it may not open our files, pass
 * the objects that it has loaded (see names_list_objects), and all others are named here too. */
int render_piece(const struct rendering *rendering, const char *merger_objects,
                 struct profile *profile, struct error *error, struct buffer *out);
