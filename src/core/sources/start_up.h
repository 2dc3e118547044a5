/* The CPU time of a process that was born during a capture of its tree, from before it could be
 * sampled: it had to be loaded, join the tree and load the core. Our threads. */
#pragma once

#include "lib/profile/profile.h"

/* Just before the process's own capture starts, late_ns after the tree's. 0 for an older one. */
int64_t start_up_cpu_ns(int64_t late_ns);

/* Adds that time to a CPU profile. */
int start_up_add(struct profile *profile, int64_t ns);
