/* The symbols, of code or of data, at a few addresses of this process. It reads no debug data, and
 * so is far quicker than symbolize(). Our threads. */
#pragma once

#include "base/buffer.h"
#include "lib/symbol/symbolize.h"

struct lookup {
    uint64_t address;
    struct buffer name; /* demangled; empty if no symbol covers the address */
    uint64_t offset;    /* of the address in the symbol */
};

/* Sorts the lookups by address, and fills them in. */
int lookup_symbols(const struct symbol_module *modules, size_t module_count, struct lookup *lookups,
                   size_t count);

/* In sorted lookups, the first at or after the address. */
size_t lookups_from(const struct lookup *lookups, size_t count, uint64_t address);
