/* The addresses to name in one object, and what is known of each so far. Our threads.
 *
 * A profile has thousands of addresses, and a program may have millions of symbols. So the
 * addresses are what is sorted: every source of names streams past them once, and builds no index.
 */
#pragma once

#include "base/buffer.h"
#include "lib/symbol/symbolize.h"

#define SYMBOL_NAME_MAX (16 * KIB)

struct symbol {
    uint64_t start, size;
    size_t name; /* in sites.names; 0 if there is no symbol */
    bool is_local;
};

struct source_position {
    uint32_t file, line, column; /* the file's number in its unit's line table */
};

struct site {
    uint64_t object;  /* equal for the sites of one object */
    uint64_t address; /* as in the object's headers */
    uint32_t location;
    struct symbol symbol;
    struct function function; /* the symbol's names, as the profile's strings */
    uint32_t unit, scope;     /* in the DWARF */
    struct source_position position;
};

struct sites {
    struct profile *profile;
    const struct symbol_scope *scope;
    struct site *items; /* by address; at least one */
    size_t count;
    struct buffer names;
    uint64_t code_start, code_limit; /* of the object, once its DWARF is read */
};

static inline void sites_done(struct sites *sites) {
    buffer_done(&sites->names);
}

static inline bool is_cancelled(const struct symbol_scope *scope) {
    return scope->cancelled && scope->cancelled(scope->context);
}

/* DWARF still describes the functions that the linker discarded, at an address like 0 or -1. */
static inline bool sites_code_has(const struct sites *sites, uint64_t address) {
    return address >= sites->code_start && address < sites->code_limit;
}

/* The position of the first site at or after the address, if it is known to be from low to high. */
static inline size_t sites_search(const struct sites *sites, size_t low, size_t high,
                                  uint64_t address) {
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (sites->items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline size_t sites_from(const struct sites *sites, uint64_t address) {
    return sites_search(sites, 0, sites->count, address);
}

#define FOREACH_SITE_IN(i, sites, start, size)                                                     \
    for (size_t i = sites_from(sites, start);                                                      \
         (i) < (sites)->count && (sites)->items[i].address - (start) < (size); (i)++)

/* Stores a name for struct symbol. Ask buffer_status() of the names before reading any. */
static inline size_t sites_add_name(struct sites *sites, const char *name, const char *suffix) {
    buffer_putc(&sites->names, '\0');
    size_t position = sites->names.size;
    buffer_puts(&sites->names, name);
    buffer_puts(&sites->names, suffix);
    return sites->names.failed ? 0 : position;
}

static inline const char *symbol_name(const struct sites *sites, const struct symbol *symbol) {
    return buffer_text(&sites->names) + symbol->name;
}

/* Gives the site's location one frame, without file or line. */
static inline void site_name(const struct sites *sites, const struct site *site,
                             const struct function *function) {
    struct line line = {.function = profile_function(sites->profile, function)};
    profile_set_lines(sites->profile, site->location, &line, 1);
}
