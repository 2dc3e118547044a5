/* Sharing signal actions with the program. Safe anywhere.
 *
 * Our handler stays on SIGPROF and PROFHTTP_SIGNAL whatever the program sets. The program is told
 * what it set, and gets every SIGPROF that is not ours. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* toggle is called in the handler of PROFHTTP_SIGNAL. */
void signals_init(int toggle_signal, void (*toggle)(void));

/* Puts our handlers in place: before sampling starts, and now and then while it goes on. */
void signals_reclaim(void);
bool signals_is_claimed(int signal);

/* Whether the program uses SIGPROF itself, so that a perf event's could displace its own. */
bool signals_program_profiles(void);

/* Around exec and spawn, which keep an ignored signal ignored, but not one that has our handler.
 * The second takes the result of the first. */
bool signals_before_child(void);
void signals_after_child(bool counted);

void signals_after_fork(void);

/* rt_sigaction with the kernel's structures, for a claimed signal. */
int signals_raw_action(int signal, const void *action, void *old);
