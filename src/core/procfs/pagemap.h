/* Which pages of this process are resident. Our threads. */
#pragma once

#include "abi/sample.h"

/* A descriptor, or -1 if the process may not read its own pagemap, as after setuid. */
int pagemap_open(void);

/* In bytes. The kernel merges neighbouring anonymous ranges, so smaps cannot tell their owners
 * apart. Not by mincore(), for which systemd's usual filter kills. */
size_t pagemap_resident(int pagemap, struct address_range range);
