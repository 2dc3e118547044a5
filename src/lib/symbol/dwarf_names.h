/* Files, lines and inline frames from an object's DWARF. Our threads. */
#pragma once

#include "lib/symbol/elf_file.h"
#include "lib/symbol/site.h"

/* The most that the DWARF of one object may take up at a time. */
#define DWARF_MEMORY_MAX (128 * MIB)

/* Names the sites that the DWARF covers, and leaves them all in another order. Each must have its
 * function. A failure leaves the rest unnamed: -EFBIG at the cap, -EBADMSG or -EIO for a damaged
 * file, -ENOMEM, -ECANCELED. */
int dwarf_name_sites(const struct elf_file *file, struct sites *sites);
