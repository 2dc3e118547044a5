/* Fails one chosen allocation of our own code. For a test that links failing_allocator. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The allocation at this position from now on, counted from 0, is the one. */
void fail_allocation(size_t position);

/* Whether it came to that. No later one fails. */
bool allocation_failed(void);
