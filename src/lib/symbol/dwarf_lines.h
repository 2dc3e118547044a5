/* Files and lines from one unit's line table. Our threads.
 *
 * libdw would store and sort every row, at 56 bytes each. Sorting also mixes the rows of functions
 * that the linker discarded, which start at address 0, with those of real code. Here the rows
 * stream past the sites, a sequence at a time. */
#pragma once

#include "lib/symbol/dwarf_image.h"
#include "lib/symbol/dwarf_reader.h"
#include "lib/symbol/site.h"

struct source_file {
    const char *name;
    uint64_t folder;
    uint32_t path; /* the profile's string, once it was asked for */
};

struct source_files {
    struct source_file *items;
    size_t count, capacity;
};

/* A zeroed table is empty, and one table can be loaded again and again. */
struct line_table {
    struct source_files folders, files;
    struct buffer path;
    struct reader program;
    const uint8_t *operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
};

void line_table_done(struct line_table *table);
void line_table_clear(struct line_table *table);

/* A table that cannot be read is no error: it is empty. `folder` is the compiler's, or NULL. */
int line_table_load(struct line_table *table, struct dwarf_image *image, uint64_t offset,
                    const char *folder);

/* Sets the position of each site that has a row. */
void line_table_match(const struct line_table *table, struct sites *sites);

/* The profile's string for a file's number, or 0. Ask buffer_status() of table.path in the end. */
uint32_t line_table_path(struct line_table *table, struct profile *profile, uint64_t file);
