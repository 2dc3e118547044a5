/* Keeps tcmalloc from walking the stacks of our threads.
 *
 * It notes a stack whenever its heap grows, with libunwind, which probes memory through a pipe.
 * Our threads have other descriptors under that pipe's numbers. libunwind would close those, and
 * then write to the numbers of its new pipe on the program's threads too. */
#pragma once

#include <link.h>

/* Inside the first allocation. Does nothing for another allocator. */
void tcmalloc_spare_our_threads(const struct link_map *provider);
