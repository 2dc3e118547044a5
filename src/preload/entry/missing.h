/* The functions that we export and this libc lacks, such as pthread_create() in a program without
 * libpthread. For the constructor, while we stand aside. */
#pragma once

#include <link.h>

/* A program that looks for one of them, with dlsym() or a weak reference, then finds none. */
void missing_functions_hide(const struct link_map *self);
