/* Taking one sample, on the program's thread, and putting it in the ring. */
#pragma once

#include "preload/sampler/mixer.h"
#include "preload/sampler/threads.h"

extern struct ring sample_ring;

/* Makes the ring, once. Our threads. */
int sample_prepare(void);
/* Whether CPU samples go to the ring, and not only to the history. Our threads. */
int sample_capture_cpu(bool wanted);
void sample_after_fork(void);

/* A perf event's signal names its descriptor, and can arrive after the event and the thread's slot
 * are gone. So every number that we ever gave one stays ours. False if the number is too high. */
bool sample_claim_perf_fd(int fd);

/* Whether a SIGPROF came from one of our timers or perf events. Safe in a handler. */
bool sample_signal_is_ours(const siginfo_t *info);

/* The signal handler's work for a signal of ours. No lock, no allocation, and errno is kept. */
void sample_signal(const siginfo_t *info, const ucontext_t *context);

/* Records the caller's stack with an allocation's size. For use inside malloc. */
void sample_object(size_t size);

/* Records a span of the caller's. The ring must exist. */
void sample_lock(const struct lock_span *span, struct mixed_stack stack);

__attribute__((always_inline)) static inline void
sample_start_here(struct walk *walk, uint64_t *frames, size_t capacity) {
    const struct thread *thread = current_thread;
    walk_init(walk, registers_here(), thread ? thread->stack_low : 0,
              thread ? thread->stack_high : 0, frames, capacity);
}

/* Walks the caller's own native stack, from the caller on. For use inside malloc. */
__attribute__((always_inline)) static inline enum walk_end
sample_walk_here(struct walk *walk, uint64_t *frames, size_t capacity) {
    sample_start_here(walk, frames, capacity);
    return walk_stack(walk);
}

/* The same with an interpreter's frames. If that takes a mixer, the stack lies in there, may have
 * more frames than the capacity, and lasts until the caller releases *mixer. */
__attribute__((always_inline)) static inline struct mixed_stack
sample_mix_here(uint64_t *frames, size_t capacity, struct mixer **mixer) {
    struct walk walk;
    sample_start_here(&walk, frames, capacity);
    *mixer = mixer_take(&walk);
    return mixer_mix(*mixer, &walk, walk_stack(&walk) != WALK_COMPLETE, BY_CALL);
}
