/* The objects that a process has or had loaded, and its executable memory. Our threads. */
#pragma once

#include "abi/interpreter.h"
#include "base/buffer.h"
#include "lib/symbol/symbolize.h"

struct code_range {
    uint64_t start, end, offset;
    const char *path;
    bool is_deleted; /* or a memfd */
};

struct objects {
    struct symbol_module *modules; /* loaded or not, oldest first */
    uint16_t *tags;                /* of each: see abi/frame.h */
    size_t module_count;
    struct code_range *ranges; /* in the order of their addresses; none without /proc */
    size_t range_count;
    struct buffer maps;            /* holds their paths */
    struct address_range own_code; /* the preload's */

    const struct interpreter_table
        *interpreter; /* borrowed; INTERPRETER_TABLE_SIZE bytes, or NULL */
};

/* What the preload knows of the objects. Its texts must outlive the struct objects. */
struct module_list {
    const struct module *entries;
    size_t count;
    const char *executable;
    uintptr_t vdso_header;
    struct address_range own_code;
};

/* In this order, on a zeroed struct whose maps hold lines of /proc/PID/maps, or nothing. */
int objects_read_ranges(struct objects *objects);
int objects_add_modules(struct objects *objects, const struct module_list *list);

void objects_done(struct objects *objects);

/* The object that a native frame is in, and the executable range at an address. NULL for none. */
const struct symbol_module *objects_find_module(const struct objects *objects, uint64_t frame);
const struct code_range *objects_find_range(const struct objects *objects, uint64_t address);
