/* The time of a sample. A system call for it would be a quarter of the handler's work. */
#pragma once

#include "base/sys.h"

/* In the constructor. */
void quick_clock_start(void);

/* Safe in a signal handler. */
int64_t quick_clock_ns(clockid_t clock);
