/* Stopping a thread's ticks where one could wait beside a SIGPROF of the program's, or in its
 * place. The thread's time is [lost] meanwhile. Safe anywhere, and about
 * the calling thread, unless a function says otherwise. */
#pragma once

#include <signal.h>
#include <stdbool.h>

bool parking_is_parked(void);

/* With SIGPROF really blocked. */
void parking_park(void);
void parking_resume(void);

/* In the handler, for a SIGPROF from another thread. The kernel drops such a signal if a tick is
 * pending, and its sender may wait for it for ever. So no thread resumes until they stop coming. */
void parking_give_way(void);

/* In the handler: leaves a SIGPROF of the program's pending, and the thread parked. */
void parking_defer(const siginfo_t *info, ucontext_t *context);

/* With SIGPROF really blocked: discards pending ticks, and keeps the program's signals. */
void parking_drop_ticks(void);

/* Whether any thread was ever parked. From then on there must be no perf events. */
bool parking_was_needed(void);

/* Resumes the threads that gave way, or unblocked SIGPROF unseen, as by siglongjmp(). Our threads.
 */
void parking_tend(void);
