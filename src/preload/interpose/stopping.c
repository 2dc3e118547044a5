#include "preload/interpose/stopping.h"

#include "preload/heap/control.h"
#include "preload/heap/countdown.h"
#include "preload/heap/system.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/errands.h"
#include "preload/runtime/log.h"
#include "preload/runtime/process.h"
#include "preload/sampler/threads.h"
#include "preload/service/keeper.h"
#include "preload/service/sampling.h"
#include "preload/service/service.h"
#include "preload/signals/masks.h"
#include "preload/signals/signals.h"

/* Our handler makes system calls of its own, and returning from it is one more. Once the process
 * is no longer active, sigaction() passes the program's action on to the kernel. */
static void give_back_signal(int signal) {
    struct sigaction theirs;
    if (!signals_is_claimed(signal) || sigaction(signal, NULL, &theirs) < 0)
        return;
    /* Whoever asks for a capture with this signal does not mean to kill the program. */
    if (theirs.sa_handler == SIG_DFL)
        theirs.sa_handler = SIG_IGN;
    sigaction(signal, &theirs, NULL);
}

/* Ignoring the signal for a moment discards the ticks that are pending on any thread. */
static void give_back_sigprof(void) {
    struct sigaction theirs;
    if (!signals_is_claimed(SIGPROF))
        return;
    masks_reveal();
    if (sigaction(SIGPROF, &(struct sigaction){.sa_handler = SIG_IGN}, &theirs) == 0)
        sigaction(SIGPROF, &theirs, NULL);
}

/* Makes the caller's signal stack what the program believes it to be, so that sigaltstack() has
 * nothing left to hide with system calls of its own. */
static void give_back_signal_stack(void) {
    stack_t stack;
    if (current_thread && sigaltstack(NULL, &stack) == 0) {
        thread_leave();
        sigaltstack(&stack, NULL);
    }
}

void stop_before_start(void) {
    KEEP_ERRNO;
    process.wanted = false;
    process.pid = sys_getpid();
    log_init(process.settings.log);
    if (!process.inherited_tree)
        tree_identity_create(&process.settings, &process.tree);
    if (environ)
        environment_publish_tree();
}

static void stand_aside(void) {
    process.active = false;
    process.tree.sandboxed = true;
    environment_update_tree();
    give_back_signal(process.settings.signal);
    give_back_sigprof();
}

void stop_for_good(const char *cause, const char *detail) {
    KEEP_ERRNO;
    service_flush(true);
    bool paused = service_pause();
    keeper_stop();
    sampling_set_rates(&(struct sampler_rates){0});
    heap_confine();
    log_message(LOG_ERROR,
                "no profiling in process %d from here on: %s (%s); PROFHTTP_ENABLE=0 avoids this",
                process.pid, cause, detail);
    if (paused)
        service_resume(false);
    stand_aside();
    give_back_signal_stack();
    errands_await();
}

void stop_in_copy(void) {
    KEEP_ERRNO;
    countdown_set_sampling(false);
    system_confine();
    stand_aside();
}
