/* The thread dump: where every thread is now. Our threads. */
#pragma once

#include "base/error.h"
#include "lib/profile/profile.h"

/* Whether a dump would show a deadlock now, or a negative errno. Far cheaper than the dump. */
int threads_have_deadlock(void);

int capture_threads(bool merge_threads, struct error *error, struct profile **out);
