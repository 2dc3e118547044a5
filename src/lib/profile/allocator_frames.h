/* The frames of jemalloc in the heap dumps that it writes itself. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

/* Makes the stacks of such a profile end in the callers of malloc, by replacing *profile. Any other
 * profile stays as it is. A jemalloc that is linked into the program is known only by its names. */
int profile_strip_allocator(struct profile **profile, struct error *error);
