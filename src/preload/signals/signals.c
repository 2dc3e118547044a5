#include "preload/signals/signals.h"

#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/perf.h"
#include "preload/sampler/timers.h"
#include "preload/signals/masks.h"
#include "preload/signals/ticks.h"

/* A handler reads the newest version while sigaction(), itself allowed in handlers, writes another.
 */
#define VERSIONS 8

struct claim {
    atomic_int signal;
    struct sigaction versions[VERSIONS];
    atomic_uint written, newest;
};

/* PROFHTTP_SIGNAL's signal, and SIGIO from the first perf event on. */
static struct claim toggling, overflowing;
static void (*on_toggle)(void);

/* The calls that are starting a child, for which the toggling signal is really ignored. */
static atomic_int ignoring_calls;

static struct claim *claim_of(int signal) {
    if (signal == 0)
        return NULL;
    if (signal == toggling.signal)
        return &toggling;
    return signal == overflowing.signal ? &overflowing : NULL;
}

static const struct sigaction *programs_action(const struct claim *claim) {
    return &claim->versions[claim->newest % VERSIONS];
}

static void remember(struct claim *claim, const struct sigaction *action) {
    unsigned version = ++claim->written;
    claim->versions[version % VERSIONS] = *action;
    claim->newest = version;
}

bool signals_is_claimed(int signal) {
    return signal == TICK_SIGNAL || claim_of(signal) != NULL;
}

bool signals_program_profiles(void) {
    return false;
}

static void handle(int signal, siginfo_t *info, void *context) {
    (void)context;
    if (signal == toggling.signal) {
        on_toggle();
    } else if (info->si_code != SI_KERNEL || !perf_is_on()) {
        /* This SIGIO is the program's, which has left it at its default. */
        KEEP_ERRNO;
        NEXT(sigaction)(signal, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        sys_call(SYS_tgkill, sys_getpid(), sys_gettid(), signal);
    }
}

static bool needs_our_handler(const struct claim *claim, const struct sigaction *theirs) {
    if (claim == &overflowing)
        return theirs->sa_handler == SIG_DFL;
    return theirs->sa_handler != SIG_IGN || ignoring_calls == 0;
}

static void install(const struct claim *claim) {
    const struct sigaction *theirs = programs_action(claim);
    struct sigaction ours = {.sa_sigaction = handle,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    memset(&ours.sa_mask, 0xff, sizeof ours.sa_mask);
    NEXT(sigaction)(claim->signal, needs_our_handler(claim, theirs) ? &ours : theirs, NULL);
}

static void reclaim(struct claim *claim) {
    struct sigaction real;
    if (claim->signal == 0 || NEXT(sigaction)(claim->signal, NULL, &real) < 0 ||
        real.sa_sigaction == handle || !needs_our_handler(claim, &real))
        return;
    remember(claim, &real);
    install(claim);
}

static void guard_against_sigio(void) {
    overflowing.signal = SIGIO;
    reclaim(&overflowing);
}

void signals_reclaim(void) {
    ticks_claim();
    reclaim(&toggling);
}

void signals_init(int toggle_signal, void (*toggle)(void)) {
    on_toggle = toggle;
    toggling.signal = toggle_signal;
    reclaim(&toggling);
    perf_init(guard_against_sigio);
}

bool signals_before_child(void) {
    const struct sigaction *theirs = programs_action(&toggling);
    if (toggling.signal == 0 || theirs->sa_handler != SIG_IGN || !process.active)
        return false;
    KEEP_ERRNO;
    /* A child of vfork shares our memory, but may have set an action of its own. */
    struct sigaction real;
    bool counts = process_is_ours();
    if (counts)
        ignoring_calls++;
    if (NEXT(sigaction)(toggling.signal, NULL, &real) == 0 && real.sa_sigaction == handle)
        NEXT(sigaction)(toggling.signal, theirs, NULL);
    return counts;
}

void signals_after_child(bool counted) {
    KEEP_ERRNO;
    if (!counted || --ignoring_calls > 0)
        return;
    reclaim(&toggling);
    /* Another thread has set out to start a child meanwhile. */
    if (ignoring_calls > 0)
        install(&toggling);
}

void signals_after_fork(void) {
    if (ignoring_calls == 0)
        return;
    ignoring_calls = 0;
    reclaim(&toggling);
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
    }
    if (old)
        *old = real.sa_sigaction == handle ? theirs : real;
    return 0;
}

static int set_action(int signal, const struct sigaction *action, struct sigaction *old) {
    /* civetweb's threads ignore SIGPIPE, which would hold for the whole process. */
    if (is_own_thread && action)
        action = NULL;
    struct sigaction adjusted;
    if (action && process.active) {
        adjusted = *action;
        masks_adjust_action(&adjusted);
        action = &adjusted;
    }
    struct claim *claim = claim_of(signal);
    int r = claim ? set_claimed_action(claim, action, old) : NEXT(sigaction)(signal, action, old);
    if (r == 0 && old && process.active)
        old->sa_mask.__val[0] = masks_as_believed(sigset_bits(&old->sa_mask));
    return r;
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

_export_ sighandler_t signal(int number, sighandler_t handler) {
    return claim_of(number) ? set_handler(number, handler, SA_RESTART)
                            : NEXT(signal)(number, handler);
}

_export_ sighandler_t sysv_signal(int number, sighandler_t handler) {
    return claim_of(number) ? set_handler(number, handler, SA_RESETHAND | SA_NODEFER)
                            : NEXT(sysv_signal)(number, handler);
}

/* What signal() compiles to in strict ISO C. */
_export_ sighandler_t __sysv_signal(int number, sighandler_t handler) {
    return sysv_signal(number, handler);
}

_export_ sighandler_t bsd_signal(int number, sighandler_t handler) {
    return signal(number, handler);
}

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
    if (signal == TICK_SIGNAL)
        return ticks_set_action(action, old);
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
