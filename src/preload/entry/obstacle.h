/* What keeps the profiler from working in this process. Safe before libc and any sanitizer have
 * started. */
#pragma once

/* The end of a sentence that starts "no profiling:", or NULL if nothing does. */
const char *obstacle_find(void);
