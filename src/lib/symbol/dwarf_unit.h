/* Names the sites in one compilation unit, with their lines and inline frames. Our threads. */
#pragma once

#include "lib/symbol/dwarf_function.h"
#include "lib/symbol/dwarf_lines.h"

/* What is reused from unit to unit. It owns every allocation, since libdw may longjmp() out. */
struct unit_reader {
    struct dwarf_functions functions;
    struct line_table lines;
    struct scope *scopes;
    size_t scope_count, scope_capacity;

    struct sites *sites;
    size_t unclaimed;
    uint64_t steps_left;
};

void unit_reader_done(struct unit_reader *reader);

/* The unit has `size` bytes from its root on. */
int unit_name_sites(struct unit_reader *reader, Dwarf_Die *root, uint64_t size,
                    struct sites *sites);
