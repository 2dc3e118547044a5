/* Sampling threads that block every signal. Safe anywhere.
 *
 * Such a thread's SIGPROF stays unblocked, and the program is told that it is blocked. A program
 * that blocks SIGPROF by name, or has a handler for it, means it, and is obeyed. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Whether the calling thread only believes that SIGPROF is blocked, for a new thread to inherit. */
bool masks_hiding(void);
void masks_thread_starts(bool inherited_hiding);

/* In the handler, for a SIGPROF of the program's. If the thread believes it blocked, makes that
 * true, sends the signal again, and returns true. */
bool masks_defer_if_hidden(siginfo_t *info, ucontext_t *context);

/* Around exec and spawn, which hand the mask on. */
bool masks_reveal(void);
void masks_conceal(bool revealed);
