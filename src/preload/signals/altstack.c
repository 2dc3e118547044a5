/* sigaltstack(). Our signal stack stands in wherever the program has none, or one with no room for
 * our signal on top of its own; the program is told what it set. */
#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/timers.h"

#define HANDLERS_ROOM (2 * KIB)

static THREAD_LOCAL stack_t too_small;

static bool is_roomy(const stack_t *stack) {
    return !(stack->ss_flags & SS_DISABLE) &&
           stack->ss_size >= 2 * (size_t)sysconf(_SC_MINSIGSTKSZ) + HANDLERS_ROOM;
}

_export_ int sigaltstack(const stack_t *stack, stack_t *old) {
    if (!current_thread)
        return NEXT(sigaltstack)(stack, old);

    uint64_t mask = signals_block(EVERY_SIGNAL | SIGNAL_BIT(TICK_SIGNAL));
    stack_t was;
    int r = NEXT(sigaltstack)(stack, &was);
    if (r == 0 && was.ss_sp == current_thread->area->signal_stack) {
        too_small.ss_flags = too_small.ss_sp ? was.ss_flags : SS_DISABLE;
        was = too_small;
    }
    if (r == 0 && stack && !is_roomy(stack) && process.active) {
        too_small = stack->ss_flags & SS_DISABLE ? (stack_t){0} : *stack;
        thread_use_signal_stack();
    }
    signals_restore(mask);
    if (r == 0 && old)
        *old = was;
    return r;
}
