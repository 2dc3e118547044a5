/* The thread dump: where every thread is now. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

int capture_threads(bool merge_threads, struct error *error, struct profile **out);

/* While there is no deadlock this gives an empty dump, and costs far less. -ENOTSUP if the kernel
 * does not say what threads wait for. */
int capture_threads_if_deadlocked(struct error *error, struct profile **out);
