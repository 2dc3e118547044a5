/* Whether the library works in this process, or stands aside. That is decided before any other code
 * of ours runs: at the first call of an exported function, or in the first constructor. While we
 * stand aside, nothing outside this folder runs, and every exported function is the next one's. */
#pragma once

#include <stdbool.h>

/* Decides, if that has not happened yet. Only a function without a stub has to ask. */
bool entry_stands_aside(void);

/* The function that the program would call without us, or NULL. */
void *entry_next(const char *name);
