/* The calls that wait for signals, or wait with a mask of their own. This side is the handler's. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether the signal has ended a call such as ppoll(), whose mask is then put in *mask. The
 * context does not have that mask, but the one that the thread goes back to. */
bool waits_interrupted(const ucontext_t *context, uint64_t *mask);

/* Has such a call start again, if it would end with no handler of the program's having run. */
void waits_note_tick(const ucontext_t *context);
