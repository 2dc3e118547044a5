/* Programs fork, exit and change privileges in signal handlers. What we do around those calls
 * allocates, so it must not happen on top of an allocation. Safe anywhere. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the caller is in a signal handler that may have interrupted the allocator, libc or us. */
bool interrupted_at_bad_moment(void);

/* Whether the caller is in a signal handler that interrupted this code, or what it had called. */
bool interrupted_within(uintptr_t start, uintptr_t end);
