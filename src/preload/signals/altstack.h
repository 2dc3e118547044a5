/* The program's alternate signal stacks. Safe anywhere. */
#pragma once

#include <stdbool.h>

/* Whether the caller runs on one that the program has set. Makes no system call. */
bool altstack_is_in_use(void);
