/* The handler of ticks, which are the signals of our timers and perf events. Safe anywhere.
 *
 * A tick is not a SIGPROF but signal 33, with which glibc carries setuid() to every thread. For
 * that to work, glibc keeps the signal from programs: sigfillset() leaves it out, sigaddset() and
 * sigaction() refuse it, and sigprocmask() does not block it. So a tick is taken at once, whatever
 * the program does with its masks, and is never left pending for signalfd(), sigwait() or ppoll()
 * to find. SIGPROF stays the program's alone.
 *
 * glibc's own handler ignores a signal that glibc did not send, and ours passes on those it did. */
#pragma once

#include <signal.h>
#include <stdint.h>

struct kernel_sigaction {
    sighandler_t handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* Puts our handler in front of glibc's, which glibc installs as the first thread is made. */
void ticks_claim(void);

/* rt_sigaction for the tick's signal: our handler stays. Returns -1 and sets errno on failure. */
int ticks_set_action(const struct kernel_sigaction *action, struct kernel_sigaction *old);
