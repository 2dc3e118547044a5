/* Keeps our threads and our blocks from LeakSanitizer, alone or inside AddressSanitizer. A fork
 * child abandons both, which it would report as the program's faults. Any thread. */
#pragma once

#include <stdbool.h>

/* Once, after next_resolve(). Without a leak checker, nothing here has any effect. */
void leak_checker_init(void);

bool leak_checker_is_present(void);

/* What this thread allocates between these calls is never reported. */
void leak_checker_pause(void);
void leak_checker_resume(void);
