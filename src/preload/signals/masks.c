#include "preload/signals/masks.h"

#include <sys/signalfd.h>
#include <ucontext.h>

#include "preload/runtime/next.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/signals/altstack.h"
#include "preload/signals/parking.h"

/* The stand-in has to speak for SIGSTKFLT too. What it means is kept for two kinds of mask, since
 * a thread goes from one to the other unseen: those that name a few signals, and those that were
 * filled. This signal tells them apart. */
#define FILLED SIGNAL_BIT(SIGPWR)

enum meaning {
    USUAL,    /* SIGPROF in a mask of a few signals, and both in a filled one */
    UNUSUAL,  /* the other way round */
    ITS_OWN,  /* SIGSTKFLT alone. This is for good, as such a mask may have been saved. */
    MEANINGS, /* their number */
};

static THREAD_LOCAL uint8_t meanings[2];

/* Whether the program has made a signalfd for SIGPROF, and whether one that names it. */
static atomic_bool has_signalfd, has_signalfd_by_name;

typedef int change_fn(int how, const sigset_t *set, sigset_t *old);

static bool is_filled(uint64_t mask) {
    return mask & FILLED;
}

static uint64_t decode(uint64_t real, const uint8_t *known) {
    enum meaning meaning = known[is_filled(real)];
    if (!(real & STAND_IN) || meaning == ITS_OWN)
        return real;
    bool means_both = is_filled(real) == (meaning == USUAL);
    return means_both ? real | PROF : (real & ~STAND_IN) | PROF;
}

uint64_t masks_as_believed(uint64_t real) {
    return decode(real, meanings);
}

static bool program_catches_stand_in(void) {
    struct sigaction action;
    return NEXT(sigaction)(SIGSTKFLT, NULL, &action) == 0 && action.sa_handler != SIG_DFL &&
           action.sa_handler != SIG_IGN;
}

static bool must_really_block(uint64_t believed) {
    /* The stand-in would hold up a signal that the program expects. */
    if (!(believed & STAND_IN) && program_catches_stand_in())
        return true;
    /* A signal of the program's would interrupt the call that waits for it to show there. */
    if (has_signalfd_by_name)
        return true;
    /* The program's alternate stack may have no room for a tick. */
    if (altstack_is_in_use())
        return true;
    return parking_is_parked() && (signals_pending() & PROF);
}

/* The real mask for a believed one that the calling thread is about to get. */
static uint64_t encode(uint64_t believed) {
    uint8_t *meaning = &meanings[is_filled(believed)];
    if (!(believed & (PROF | STAND_IN)) || *meaning == ITS_OWN)
        return believed;
    if (!(believed & PROF)) {
        *meaning = ITS_OWN;
        return believed;
    }
    bool means_both = believed & STAND_IN;
    *meaning = means_both == is_filled(believed) ? USUAL : UNUSUAL;
    return must_really_block(believed) ? believed : (believed & ~PROF) | STAND_IN;
}

/* Behind a real block, only a signalfd would show a tick: the other calls leave them out. */
static void follow_with_timer(uint64_t real) {
    if ((real & PROF) && has_signalfd && !altstack_is_in_use())
        parking_park();
    /* The new mask may have let in a signal that has parked the thread again. */
    else if (parking_is_parked() && !(signals_block(0) & PROF))
        parking_resume();
}

static void set_believed(uint64_t believed) {
    uint64_t real = encode(believed);
    signals_restore(real);
    follow_with_timer(real);
}

static bool is_translated(void) {
    return process.active && !is_own_thread;
}

void masks_refresh(void) {
    if (is_translated())
        set_believed(masks_as_believed(signals_block(0)));
}

static bool has_own_mask(const pthread_attr_t *attributes) {
#if __GLIBC_PREREQ(2, 32)
    sigset_t mask;
    return attributes && pthread_attr_getsigmask_np(attributes, &mask) == 0;
#else
    (void)attributes;
    return false;
#endif
}

uint8_t masks_bequeath(const pthread_attr_t *attributes) {
    return has_own_mask(attributes) ? MASKS_LITERAL : meanings[0] + MEANINGS * meanings[1];
}

void masks_thread_starts(uint8_t inherited) {
    const uint8_t makers[2] = {inherited % MEANINGS, inherited / MEANINGS};
    uint64_t real = signals_block(0);
    if (real & (PROF | STAND_IN))
        set_believed(inherited == MASKS_LITERAL ? real : decode(real, makers));
}

uint64_t masks_reveal(void) {
    uint64_t real = signals_block(0), believed = masks_as_believed(real);
    if (believed != real)
        signals_restore(believed);
    return real;
}

/* Whether the call has any bearing on SIGPROF or its stand-in. */
static bool needs_translation(int how, uint64_t asked) {
    if (how != SIG_BLOCK && how != SIG_UNBLOCK)
        return how == SIG_SETMASK;
    return (asked & (PROF | STAND_IN | FILLED)) || parking_is_parked();
}

static int translate(change_fn *next, int how, uint64_t asked, sigset_t *old) {
    /* Blocking every signal is common, and needs no look at the present mask. */
    bool blocks_all = how == SIG_BLOCK && !(~asked & (PROF | STAND_IN | FILLED));
    uint64_t believed = asked;
    if (how != SIG_SETMASK && (!blocks_all || parking_is_parked())) {
        believed = masks_as_believed(signals_block(0));
        believed = how == SIG_BLOCK ? believed | asked : believed & ~asked;
        how = SIG_SETMASK;
    }
    sigset_t real = {{encode(believed)}};
    int r = next(how, &real, old);
    follow_with_timer(sigset_bits(&real));
    return r;
}

static int change_mask(change_fn *next, int how, const sigset_t *set, sigset_t *old) {
    if (!is_translated())
        return next(how, set, old);
    const uint8_t before[2] = {meanings[0], meanings[1]};
    int r = set && needs_translation(how, sigset_bits(set))
                ? translate(next, how, sigset_bits(set), old)
                : next(how, set, old);
    if (r == 0 && old)
        old->__val[0] = decode(sigset_bits(old), before);
    return r;
}

_export_ int sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(sigprocmask), how, set, old);
}

_export_ int pthread_sigmask(int how, const sigset_t *set, sigset_t *old) {
    return change_mask(NEXT(pthread_sigmask), how, set, old);
}

static int change_by_system_call(int how, const sigset_t *set, sigset_t *old) {
    return (int)NEXT(syscall)(SYS_rt_sigprocmask, how, set, old, KERNEL_SIGSET_SIZE);
}

int masks_system_call(int how, const uint64_t *set, uint64_t *old) {
    /* Programs use this call to find out whether an address is readable. */
    if (set && !memory_is_readable((uintptr_t)set))
        return change_by_system_call(how, (const sigset_t *)set, (sigset_t *)old);
    sigset_t whole = {{set ? *set : 0}};
    return change_mask(change_by_system_call, how, set ? &whole : NULL, (sigset_t *)old);
}

/* glibc's older calls do not go through sigprocmask(). */
static int change_one(int how, int number) {
    sigset_t one;
    sigemptyset(&one);
    return sigaddset(&one, number) < 0 ? -1 : change_mask(NEXT(sigprocmask), how, &one, NULL);
}

_export_ int sighold(int number) {
    return change_one(SIG_BLOCK, number);
}

_export_ int sigrelse(int number) {
    return change_one(SIG_UNBLOCK, number);
}

static int change_first_word(int how, int mask) {
    sigset_t set = {{(unsigned)mask}}, old;
    return change_mask(NEXT(sigprocmask), how, &set, &old) < 0 ? -1 : (int)sigset_bits(&old);
}

_export_ int sigblock(int mask) {
    return change_first_word(SIG_BLOCK, mask);
}

_export_ int sigsetmask(int mask) {
    return change_first_word(SIG_SETMASK, mask);
}

_export_ int siggetmask(void) {
    return change_first_word(SIG_BLOCK, 0);
}

/* A mask that was saved is a real one already. One that the program put there may have SIGPROF.
 * It is changed in place, as a copy would lie on the stack that the switch leaves. */
static void translate_context(const ucontext_t *context) {
    uint64_t mask = sigset_bits(&context->uc_sigmask);
    if (!(mask & PROF) || !is_translated())
        return;
    uint64_t real = encode(mask);
    if (real != mask)
        ((ucontext_t *)context)->uc_sigmask.__val[0] = real;
}

_export_ int setcontext(const ucontext_t *context) {
    translate_context(context);
    return NEXT(setcontext)(context);
}

/* <ucontext.h> may mark the function as returning twice, which would rule out a tail call. */
_export_ int swapcontext(ucontext_t *old, const ucontext_t *context) {
    int (*next)(ucontext_t *, const ucontext_t *) = (void *)NEXT(swapcontext);
    translate_context(context);
    return next(old, context);
}

_export_ int signalfd(int fd, const sigset_t *set, int flags) {
    int r = NEXT(signalfd)(fd, set, flags);
    if (r >= 0 && is_translated() && (sigset_bits(set) & PROF)) {
        has_signalfd = true;
        if (!(sigset_bits(set) & STAND_IN))
            has_signalfd_by_name = true;
        masks_refresh();
    }
    return r;
}
