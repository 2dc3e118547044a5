/* Timing the waits for locks, and the holds that others wait for. Both go to the ring with their
 * stacks, and the core puts them together. The program's threads, in signal handlers too: no lock,
 * no allocation, and errno is kept. */
#pragma once

#include "preload/sampler/threads.h"

#define CONTENTION_BUCKET_BITS 12

/* The threads that wait now, by a hash of their lock's address. */
extern __attribute__((visibility("hidden")))
atomic_uint contention_waiters[1 << CONTENTION_BUCKET_BITS];

static inline size_t contention_bucket(uintptr_t lock) {
    return (uint32_t)lock * UINT32_C(0x9e3779b1) >> (32 - CONTENTION_BUCKET_BITS);
}

/* May also be true for the sake of another lock. */
static inline bool contention_has_waiters(const void *lock) {
    return atomic_load_explicit(&contention_waiters[contention_bucket((uintptr_t)lock)],
                                memory_order_relaxed) != 0;
}

/* Our threads, once the ring exists. read_clock is libc's own clock_gettime(). */
void contention_start(__typeof__(clock_gettime) *read_clock);
void contention_stop(void);

/* True if a signal handler forked while its thread was writing a record. The parent's ring must
 * then stay, and that thread calls sample_after_fork() once it is done. */
bool contention_after_fork(void);

/* Whether the caller's use of locks is recorded. The rest is only for when it is. */
bool contention_is_watched(void);

/* Also puts the wait in the caller's slot, unless a handler has interrupted the one there. */
struct lock_span contention_begin_wait(struct program_lock lock);
void contention_end_wait(struct lock_span wait, bool records_it);
/* Ends a thread's wait without a record. Any thread. */
void contention_cancel_wait(struct thread *thread);

/* Just after the caller has taken the lock, and just before it lets go. */
void contention_note_taken(const void *lock, bool is_exclusive);
void contention_note_release(struct program_lock lock, bool is_exclusive);
