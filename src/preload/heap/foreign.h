/* Blocks of another libc. dlmopen() gives each new namespace its own, whose blocks glibc's free()
 * mostly takes, and jemalloc's would crash on. The program's threads. */
#pragma once

/* From here on, free() and realloc() look whose block they are given. */
void foreign_expect_blocks(void);
