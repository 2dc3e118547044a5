#include "preload/sampler/debts.h"

#include "base/hash.h"

#define SHORT_LIFE (50 * NS_PER_MS)

/* So that a run of missed threads is spread over several stacks. */
#define TICKS_AT_ONCE 16

static struct debt {
    _Atomic uintptr_t start;
    _Atomic int64_t ns;
} debts[64];

static struct debt *debt_of(const struct thread *thread) {
    uintptr_t start = (uintptr_t)thread->start;
    for (size_t i = 0; thread->is_sampled_from_birth && i < 4; i++) {
        struct debt *debt = &debts[(hash_mix(0, start) + i) % ELEMENTSOF(debts)];
        uintptr_t owner = 0;
        if (atomic_compare_exchange_strong(&debt->start, &owner, start) || owner == start)
            return debt;
    }
    return NULL;
}

void debts_note(const struct thread *thread) {
    struct debt *debt = debt_of(thread);
    int64_t used = debt ? own_thread_clock_ns(CPU_CLOCK_EXACT) : SHORT_LIFE;
    if (used < SHORT_LIFE)
        debt->ns += used - thread->sampled_ns;
}

int64_t debts_settle(struct thread *thread, int64_t tick_ns) {
    struct debt *debt = debt_of(thread);
    int64_t taken = debt ? MIN(MAX(debt->ns, -tick_ns), TICKS_AT_ONCE * tick_ns) : 0;
    if (debt)
        debt->ns -= taken;
    thread->sampled_ns -= taken;
    return tick_ns + taken;
}

void debts_forget(void) {
    for (size_t i = 0; i < ELEMENTSOF(debts); i++) {
        debts[i].start = 0;
        debts[i].ns = 0;
    }
}
