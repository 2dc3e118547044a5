/* Which frame of a stack is the program's own, rather than a standard library's. Our threads. */
#pragma once

#include "lib/profile/profile.h"

/* How many frames at the leaf end, inline ones included, belong to the C library, an allocator, or
 * the standard library of C++, Rust, Go or Python. 0 if the whole stack does. */
size_t count_library_frames(const struct profile *profile, size_t sample);
