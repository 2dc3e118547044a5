/* Starting a program with the library preloaded. */
#pragma once

#include <stdbool.h>

/* As env(1) has them, so that they stand apart from the program's own. */
#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* Adds the library to LD_PRELOAD, and warns if the program will not load it. Returns an exit
 * status, having reported a failure. */
int launch_prepare(const char *program);

/* Whether the program has an allocator linked in, which takes the place of any library's. */
bool launch_defines_malloc(const char *program);

/* Returns only on failure, with the exit status. */
int launch_exec(char *const *argv);
