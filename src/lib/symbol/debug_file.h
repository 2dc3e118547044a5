/* Finding the files that hold an object's debug information, on this machine only. Our threads.
 *
 * Each function returns 0 or -ENOMEM, and leaves its output NULL if there is no file that provably
 * belongs to the object. `folder` is the root of the system's debug files, or NULL for the usual.
 */
#pragma once

#include "lib/symbol/elf_file.h"

int debug_file_by_id(const char *folder, const char *build_id, struct elf_file **debug);

/* The file that .gnu_debuglink names. */
int debug_file_by_link(const char *folder, const struct elf_file *file, struct elf_file **debug);

/* The file that dwz has moved shared entries to (.gnu_debugaltlink). */
int debug_file_shared(const char *folder, const struct elf_file *file, struct elf_file **shared);

/* MiniDebugInfo: the symbol table that is packed into .gnu_debugdata. */
int debug_file_embedded(const struct elf_file *file, struct elf_file **embedded);
