/* Sharing signals with the program.
 *
 * Our handler stays on SIGPROF, and on PROFHTTP_SIGNAL, whatever the program sets. The program is
 * told what it set, and gets every SIGPROF that is not ours. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* toggle is called in the handler of PROFHTTP_SIGNAL. */
void signals_init(int toggle_signal, void (*toggle)(void));

void signals_reclaim(void);
bool signals_is_claimed(int signal);

/* Whether the program has a SIGPROF handler. Safe anywhere. */
bool signals_program_profiles(void);

/* Around exec, which keeps an ignored signal ignored. */
void signals_before_exec(void);
void signals_after_exec(void);

/* rt_sigaction with the kernel's structures, for a claimed signal. */
int signals_raw_action(int signal, const void *action, void *old);
