/* The few masks in which the tick's signal needs care (see ticks.h). Safe anywhere.
 *
 * A mask that was filled by hand, and goes past sigprocmask(), has both of glibc's signals. We take
 * the tick's out. The other one stays, and so tells what the program believes, with no state. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* A real mask as the program would see it without us. */
uint64_t masks_as_believed(uint64_t real);

/* Decides whether ticks may interrupt the handler of an action that is about to be set. */
void masks_adjust_action(struct sigaction *action);

/* Lets ticks in on a new thread. No mask is hidden, so a thread has nothing to inherit. */
bool masks_hiding(void);
void masks_thread_starts(bool inherited_hiding);

/* Takes the pending ticks, and sets the mask that the program believes in. Returns the old one. */
uint64_t masks_before_exec(void);

/* syscall(SYS_rt_sigprocmask) with a mask of the right size. Returns -1 and sets errno on failure.
 */
int masks_system_call(int how, const uint64_t *set, uint64_t *old);
