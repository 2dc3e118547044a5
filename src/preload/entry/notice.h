/* The line that says why a process is not profiled. For the constructor, under any libc. */
#pragma once

#include <stdbool.h>

/* Prints it, unless the settings want silence or another process of the tree has printed one. */
void notice_print(const char *obstacle);

/* Whether an ancestor of this process stood aside, with no profiled process between them. */
bool notice_came_from_ancestor(void);
