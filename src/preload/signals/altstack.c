/* sigaltstack(). Our signal stack stands in wherever the program has none, or one with no room for
 * our signal on top of its own; the program is told what it set. */
#include "preload/signals/altstack.h"

#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/threads.h"

#define HANDLERS_ROOM (2 * KIB)

static THREAD_LOCAL stack_t too_small, in_force;

bool altstack_is_in_use(void) {
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)in_force.ss_sp < in_force.ss_size;
}

static bool is_roomy(const stack_t *stack) {
    return !(stack->ss_flags & SS_DISABLE) &&
           stack->ss_size >= 2 * (size_t)sysconf(_SC_MINSIGSTKSZ) + HANDLERS_ROOM;
}

_export_ int sigaltstack(const stack_t *stack, stack_t *old) {
    if (!current_thread)
        return NEXT(sigaltstack)(stack, old);

    /* Once we have stopped for good, a seccomp filter may kill for any call of ours. */
    bool active = process.active;
    uint64_t mask = active ? signals_block(EVERY_SIGNAL) : 0;
    stack_t was;
    int r = NEXT(sigaltstack)(stack, &was);
    if (r == 0 && was.ss_sp == current_thread->area->signal_stack) {
        too_small.ss_flags = too_small.ss_sp ? was.ss_flags : SS_DISABLE;
        was = too_small;
    }
    if (r == 0 && stack)
        in_force = active && is_roomy(stack) ? *stack : (stack_t){0};
    if (r == 0 && stack && active && !is_roomy(stack)) {
        too_small = stack->ss_flags & SS_DISABLE ? (stack_t){0} : *stack;
        thread_use_signal_stack();
    }
    if (active)
        signals_restore(mask);
    if (r == 0 && old)
        *old = was;
    return r;
}
