/* sigaltstack(). Our signal stack stands in wherever the program has none, or one that ticks could
 * harm; the program is told what it set. */
#include "preload/signals/altstack.h"

#include "preload/runtime/next.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/sampler/threads.h"

#define HANDLERS_ROOM (2 * KIB)

static THREAD_LOCAL stack_t replaced, in_force;

bool altstack_is_in_use(void) {
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)in_force.ss_sp < in_force.ss_size;
}

/* A local array may outlive its function as the alternate stack. That does no harm until a signal
 * comes, but a tick would then overwrite whichever frames lie there. */
static bool is_local_array(const stack_t *stack) {
    uintptr_t start = (uintptr_t)stack->ss_sp;
    return start >= current_thread->stack_low && start < current_thread->stack_high &&
           stack->ss_size <= SIGNAL_STACK_SIZE;
}

static bool can_take_ticks(const stack_t *stack) {
    return !(stack->ss_flags & SS_DISABLE) && !is_local_array(stack) &&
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
        replaced.ss_flags = replaced.ss_sp ? was.ss_flags : SS_DISABLE;
        was = replaced;
    }
    if (r == 0 && stack)
        in_force = active && can_take_ticks(stack) ? *stack : (stack_t){0};
    if (r == 0 && stack && active && !can_take_ticks(stack)) {
        replaced = stack->ss_flags & SS_DISABLE ? (stack_t){0} : *stack;
        thread_use_signal_stack();
    }
    if (active)
        signals_restore(mask);
    if (r == 0 && old)
        *old = was;
    return r;
}
