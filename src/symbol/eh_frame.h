/* Where functions start and end, from the unwind tables that even a stripped object keeps.
 * Our threads. */
#pragma once

#include "symbol/elf_file.h"

struct eh_frame {
    const struct elf_file *file;
    uint64_t base; /* what the index's entries are relative to */
    struct buffer index;
};

/* An object without usable tables is no error: it has no functions. The file may be NULL. */
int eh_frame_init(const struct elf_file *file, struct eh_frame *frame);
void eh_frame_done(struct eh_frame *frame);

/* The last function that starts at or before the address. It may also end before it. */
bool eh_frame_find(const struct eh_frame *frame, uint64_t address, uint64_t *start, uint64_t *size);
