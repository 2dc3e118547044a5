#include "preload/signals/signals.h"

#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/sample.h"
#include "preload/signals/masks.h"
#include "preload/signals/parking.h"
#include "preload/signals/sigprof.h"

/* A handler reads the newest version while sigaction(), itself allowed in handlers, writes another.
 */
#define VERSIONS 8

struct claim {
    int signal;
    struct sigaction versions[VERSIONS];
    atomic_uint written, newest;
};

static struct claim profiling, toggling;
static void (*on_toggle)(void);

/* The calls that are starting a child, for which an ignored signal is really ignored. */
static atomic_int ignoring_calls;

/* Of each handler's mask as the program gave it, the bits of SIGPROF and its stand-in. */
static _Atomic uint32_t given_masks[NSIG];

static struct claim *claim_of(int signal) {
    if (signal == 0)
        return NULL;
    if (signal == toggling.signal)
        return &toggling;
    return signal == profiling.signal ? &profiling : NULL;
}

static const struct sigaction *programs_action(const struct claim *claim) {
    return &claim->versions[claim->newest % VERSIONS];
}

static void remember(struct claim *claim, const struct sigaction *action) {
    unsigned version = ++claim->written;
    claim->versions[version % VERSIONS] = *action;
    claim->newest = version;
}

static bool is_handler(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

bool signals_is_claimed(int signal) {
    return claim_of(signal) != NULL;
}

bool signals_program_profiles(void) {
    return is_handler(programs_action(&profiling)) || parking_was_needed();
}

/* Does what the kernel would have done, short of calling the handler, which it returns. */
static __attribute__((noinline)) void *prepare_delivery(siginfo_t *info, ucontext_t *context) {
    static const struct sigaction by_default = {.sa_handler = SIG_DFL};
    KEEP_ERRNO;
    uint64_t mask;
    if (sigprof_defer(info, context, &mask))
        return NULL;
    const struct sigaction *action = programs_action(&profiling);
    if (action->sa_handler == SIG_IGN)
        return NULL;
    if (action->sa_handler == SIG_DFL) {
        if (sigprof_is_from_tracer(info))
            return NULL;
        NEXT(sigaction)(SIGPROF, action, NULL);
        sys_call(SYS_tgkill, sys_getpid(), sys_gettid(), SIGPROF);
        signals_restore(~PROF);
        return NULL;
    }
    if (action->sa_flags & SA_RESETHAND)
        remember(&profiling, &by_default);
    signals_restore(mask | sigset_bits(&action->sa_mask) |
                    (action->sa_flags & SA_NODEFER ? 0 : PROF));
    return action->sa_sigaction;
}

typedef void handler_fn(int signal, siginfo_t *info, void *context);

/* Apart from the other signals, to add next to nothing to the stack that a sample needs. */
static _hot_ _realigns_ void take_tick(const siginfo_t *info, const ucontext_t *context) {
    sigprof_take_tick(info, context);
    __asm__ volatile(""); /* no tail call */
}

/* Returns the program's handler, if that is to be called. */
static _realigns_ handler_fn *take_other(int signal, siginfo_t *info, void *context) {
    handler_fn *volatile handler = NULL;
    if (signal == SIGPROF)
        handler = prepare_delivery(info, context);
    else
        on_toggle();
    return handler;
}

static _hot_ void handle(int signal, siginfo_t *info, void *context) {
    if (likely(signal == SIGPROF && sample_signal_is_ours(info))) {
        take_tick(info, context);
        return;
    }
    handler_fn *handler = take_other(signal, info, context);
    /* A tail call: other profilers count the frames between them and the signal. */
    if (handler)
        handler(signal, info, context);
}

static bool needs_our_handler(const struct sigaction *theirs) {
    return theirs->sa_handler != SIG_IGN || ignoring_calls == 0;
}

static void install(const struct claim *claim) {
    const struct sigaction *theirs = programs_action(claim);
    struct sigaction ours = {.sa_sigaction = handle, .sa_flags = SA_RESTART | SA_ONSTACK};
    if (claim == &profiling && is_handler(theirs))
        ours.sa_flags &= theirs->sa_flags;
    ours.sa_flags |= SA_SIGINFO;
    /* glibc's own too: a cancellation must not unwind a half-written sample. */
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    NEXT(sigaction)(claim->signal, needs_our_handler(theirs) ? &ours : theirs, NULL);
}

static void reclaim(struct claim *claim) {
    struct sigaction real;
    if (claim->signal == 0 || NEXT(sigaction)(claim->signal, NULL, &real) < 0 ||
        real.sa_sigaction == handle || !needs_our_handler(&real))
        return;
    remember(claim, &real);
    install(claim);
}

static void reclaim_both(void) {
    reclaim(&profiling);
    reclaim(&toggling);
}

void signals_reclaim(void) {
    reclaim_both();
    if (is_own_thread)
        parking_tend();
}

void signals_init(int toggle_signal, void (*toggle)(void)) {
    on_toggle = toggle;
    profiling.signal = SIGPROF;
    toggling.signal = toggle_signal;
    reclaim_both();
}

static bool is_ignored(const struct claim *claim) {
    return claim->signal != 0 && programs_action(claim)->sa_handler == SIG_IGN;
}

/* A child of vfork shares our memory, but may have set an action of its own. */
static void really_ignore(const struct claim *claim) {
    struct sigaction real;
    if (is_ignored(claim) && NEXT(sigaction)(claim->signal, NULL, &real) == 0 &&
        real.sa_sigaction == handle)
        NEXT(sigaction)(claim->signal, programs_action(claim), NULL);
}

bool signals_before_child(void) {
    if (!process.active || (!is_ignored(&profiling) && !is_ignored(&toggling)))
        return false;
    KEEP_ERRNO;
    bool counts = process_is_ours();
    if (counts)
        ignoring_calls++;
    really_ignore(&profiling);
    really_ignore(&toggling);
    return counts;
}

void signals_after_child(bool counted) {
    KEEP_ERRNO;
    if (!counted || --ignoring_calls > 0 || !process.active)
        return;
    reclaim_both();
    /* Another thread has set out to start a child meanwhile. */
    if (ignoring_calls > 0) {
        really_ignore(&profiling);
        really_ignore(&toggling);
    }
}

void signals_after_fork(void) {
    if (ignoring_calls == 0)
        return;
    ignoring_calls = 0;
    reclaim_both();
}

/* Turns a handler's real mask into the one that the program gave. Returns whether they differ. */
static bool restore_given_mask(int signal, struct sigaction *action) {
    uint64_t given = given_masks[signal], real = sigset_bits(&action->sa_mask);
    if (!(given & PROF) || (real & (PROF | STAND_IN)) != STAND_IN)
        return false;
    action->sa_mask.__val[0] = (real & ~STAND_IN) | given;
    return true;
}

/* A program that catches SIGPROF relies on its handlers' masks to keep it out. The stand-in cannot
 * promise that, as on some threads it means SIGSTKFLT alone. */
static void really_block_in_handlers(void) {
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;
        if ((given_masks[signal] & PROF) && NEXT(sigaction)(signal, NULL, &action) == 0 &&
            restore_given_mask(signal, &action))
            NEXT(sigaction)(signal, &action, NULL);
    }
}

static int set_claimed_action(struct claim *claim, const struct sigaction *action,
                              struct sigaction *old) {
    int signal = claim->signal;
    struct sigaction theirs = *programs_action(claim), real;
    bool keep_ours = action && process_is_ours();
    if (NEXT(sigaction)(signal, keep_ours ? NULL : action, &real) < 0)
        return -1;
    if (keep_ours) {
        if (action->sa_sigaction != handle)
            remember(claim, action);
        install(claim);
        if (claim == &profiling && is_handler(action) && !is_handler(&theirs))
            really_block_in_handlers();
    }
    if (old)
        *old = real.sa_sigaction == handle ? theirs : real;
    return 0;
}

/* Ticks may interrupt a handler that blocks SIGPROF, unless it asks for an alternate stack, which
 * may have no room for them. */
static int set_other_action(int signal, const struct sigaction *action, struct sigaction *old) {
    uint64_t mask = action ? sigset_bits(&action->sa_mask) : 0;
    struct sigaction translated;
    if ((mask & PROF) && !(action->sa_flags & SA_ONSTACK) && process.active &&
        !is_handler(programs_action(&profiling))) {
        translated = *action;
        translated.sa_mask.__val[0] = (mask & ~PROF) | STAND_IN;
        action = &translated;
    }
    if (NEXT(sigaction)(signal, action, old) < 0)
        return -1;
    if (old)
        restore_given_mask(signal, old);
    if (mask & (PROF | STAND_IN))
        given_masks[signal] = mask & (PROF | STAND_IN);
    return 0;
}

static int set_action(int signal, const struct sigaction *action, struct sigaction *old) {
    /* civetweb's threads ignore SIGPIPE, which would hold for the whole process. */
    if (is_own_thread && action)
        action = NULL;
    struct claim *claim = claim_of(signal);
    return claim ? set_claimed_action(claim, action, old) : set_other_action(signal, action, old);
}

_export_ int sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    return set_action(signal, action, old);
}

/* glibc's older calls do not go through sigaction(). */
static sighandler_t set_handler(int signal, sighandler_t handler, int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, old;
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    return set_action(signal, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

#define SET_HANDLER(name, flags)                                                                   \
    _export_ sighandler_t name(int number, sighandler_t handler) {                                 \
        return claim_of(number) ? set_handler(number, handler, flags)                              \
                                : NEXT(name)(number, handler);                                     \
    }

SET_HANDLER(signal, SA_RESTART)
SET_HANDLER(bsd_signal, SA_RESTART)
SET_HANDLER(sysv_signal, SA_RESETHAND | SA_NODEFER)
/* What signal() compiles to in strict ISO C. */
SET_HANDLER(__sysv_signal, SA_RESETHAND | SA_NODEFER)

_export_ int sigignore(int number) {
    return set_handler(number, SIG_IGN, 0) == SIG_ERR ? -1 : 0;
}

_export_ sighandler_t sigset(int number, sighandler_t handler) {
    sigset_t one, old_mask;
    struct sigaction action = {.sa_handler = handler}, old;
    sigemptyset(&one);
    bool hold = handler == SIG_HOLD;
    if (sigaddset(&one, number) < 0 || set_action(number, hold ? NULL : &action, &old) < 0 ||
        sigprocmask(hold ? SIG_BLOCK : SIG_UNBLOCK, &one, &old_mask) < 0)
        return SIG_ERR;
    return sigismember(&old_mask, number) ? SIG_HOLD : old.sa_handler;
}

int signals_raw_action(int signal, const void *action, void *old) {
    const struct kernel_sigaction *given = action;
    struct sigaction wanted = {0}, was;
    if (given)
        wanted = (struct sigaction){.sa_handler = given->handler,
                                    .sa_flags = (int)given->flags,
                                    .sa_mask = {{given->mask}}};
    int r = set_action(signal, given ? &wanted : NULL, &was);
    if (r == 0 && old)
        *(struct kernel_sigaction *)old = (struct kernel_sigaction){
            was.sa_handler, (unsigned)was.sa_flags, was.sa_restorer, sigset_bits(&was.sa_mask)};
    return r;
}
