/* The program's signal masks. Safe anywhere.
 *
 * A tick, which is a SIGPROF of our timers or perf events, must not wait behind a mask: the program
 * would find it there, and its time would be blamed on the call that lets it in. So where the
 * program blocks SIGPROF, we block a stand-in: SIGSTKFLT, which the kernel never raises. Being part
 * of the real mask, the stand-in is saved and restored by handlers, siglongjmp() and swapcontext().
 *
 * A "believed" mask is the one that the program would have without us. SIGPROF is really blocked
 * while one of the program's own waits (see parking.h), and in the few cases that masks.c lists. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/runtime/sigset.h"

#define PROF SIGNAL_BIT(SIGPROF)
#define STAND_IN SIGNAL_BIT(SIGSTKFLT)

/* A real mask of the calling thread, as the program would see it without us. */
uint64_t masks_as_believed(uint64_t real);

/* Sets the caller's mask anew, after a reason to really block SIGPROF has come or gone. */
void masks_refresh(void);

/* The first is for the thread that makes another, and the second takes its result on the new one.
 * A thread whose mask did not come from a thread that we know passes MASKS_LITERAL. */
#define MASKS_LITERAL UINT8_MAX
uint8_t masks_bequeath(const pthread_attr_t *attributes);
void masks_thread_starts(uint8_t inherited);

/* Makes the believed mask the real one, for a child to inherit. Returns the old real one. */
uint64_t masks_reveal(void);

/* syscall(SYS_rt_sigprocmask) for a mask of the right size. Returns -1 and sets errno on failure.
 */
int masks_system_call(int how, const uint64_t *set, uint64_t *old);
