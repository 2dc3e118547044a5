/* Captures of the time that threads wait for locks. Our threads.
 *
 * The preload times the waits that pass through its wrappers, and notes the holds that caused them.
 * All other waits are sampled from outside: those that began before the capture, and those inside
 * libc. A wait that has not ended yet is counted whenever the captures are brought up to date. */
#pragma once

#include "core/collect/capture.h"

/* How often an ordinary capture looks from outside. */
#define LOCKS_PERIOD (10 * NS_PER_MS)

void locks_init(void);

/* The profile since the first call with that blame. Without the collector's lock. */
int locks_cumulative_profile(enum blame blame, struct error *error, struct profile **out);
