/* Where functions start and end, from the unwind tables that even a stripped object keeps.
 * Unlike preload/unwind/eh_frame.h, this reads a file, and none of the rules. Our threads. */
#pragma once

#include "lib/symbol/elf_file.h"

struct extents {
    const struct elf_file *file;
    uint64_t base; /* what the index's entries are relative to */
    struct buffer index;
};

/* An object without usable tables is no error: it has no functions. The file may be NULL. */
int extents_init(const struct elf_file *file, struct extents *extents);
void extents_done(struct extents *extents);

/* The last function that starts at or before the address. It may also end before it. */
bool extents_find(const struct extents *extents, uint64_t address, uint64_t *start, uint64_t *size);
