#include "preload/locks/contention.h"

#include "base/hash.h"
#include "preload/runtime/process.h"
#include "preload/sampler/sample.h"
#include "preload/unwind/modules.h"

#define SPAN_FRAMES_MAX 128
#define SIGNAL_FRAME_SIZE_MIN KIB

/* A thread records every span while it has no more than one in this time, apart from bursts. Beyond
 * that, a shorter span is recorded by chance, and stands for this much. */
#define RECORD_INTERVAL (100 * NS_PER_US)
#define BURST (64 * RECORD_INTERVAL)

atomic_uint contention_waiters[1 << CONTENTION_BUCKET_BITS] _bulky_;

/* When the bucket got its first waiter, or its lock last changed hands. A hold counts from then. */
static _Atomic int64_t changed_ns[1 << CONTENTION_BUCKET_BITS] _bulky_;

static atomic_bool is_watched;
static __typeof__(clock_gettime) *libc_clock;

static THREAD_LOCAL struct {
    int64_t recorded_until_ns; /* each record moves it on by RECORD_INTERVAL */
    uintptr_t read_lock;       /* the last that it took to read while others waited, */
    int64_t read_since_ns;     /* and when */
    uintptr_t wait_frame;      /* where its stack was as the wait in its slot began */
    volatile bool is_recording, has_parents_ring;
} mine;

void contention_start(__typeof__(clock_gettime) *read_clock) {
    libc_clock = read_clock;
    is_watched = true;
}

void contention_stop(void) {
    is_watched = false;
}

bool contention_after_fork(void) {
    if (!libc_clock)
        return false;
    is_watched = false;
    struct thread *threads;
    for (size_t i = 0, count = threads_all(&threads); i < count; i++)
        if (threads[i].waits_since_ns != 0)
            threads[i].waits_since_ns = 0;
    for (size_t i = 0; i < ELEMENTSOF(contention_waiters); i++)
        if (contention_waiters[i] != 0)
            contention_waiters[i] = 0;
    return mine.has_parents_ring = mine.is_recording;
}

bool contention_is_watched(void) {
    return is_watched && current_thread && !working_for_us && process.active;
}

/* Not now_ns(): another library may stand in front of clock_gettime(), and take locks there. */
static int64_t read_time(void) {
    struct timespec time = {0};
    libc_clock(CLOCK_MONOTONIC, &time);
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}

/* Sets the span's weight. False if it is not to be recorded. */
static bool choose(struct lock_span *span) {
    int64_t now = span->end_ns;
    span->weight = now - span->start_ns;
    if (mine.recorded_until_ns < now) {
        mine.recorded_until_ns = MAX(mine.recorded_until_ns, now - BURST) + RECORD_INTERVAL;
        return true;
    }
    if (span->weight >= RECORD_INTERVAL)
        return true;
    bool is_chosen = (int64_t)(hash_mix((uintptr_t)&mine, now) % RECORD_INTERVAL) < span->weight;
    span->weight = RECORD_INTERVAL;
    return is_chosen;
}

static bool is_own_frame(uint64_t frame) {
    return frame_type(frame) == FRAME_TYPE_NATIVE && frame_address(frame) >= OWN_CODE_START &&
           frame_address(frame) < OWN_CODE_END;
}

/* A function that ends by unlocking often jumps to libc, and so has left the stack although it is
 * the holder. Its caller's instruction still names it. Returns a frame for it, or 0. */
static uint64_t departed_callee(uint64_t caller) {
    uintptr_t end = frame_address(caller) + 1;
    uintptr_t start = frame_type(caller) == FRAME_TYPE_NATIVE ? walk_function_start(end - 1) : 0;
    if (start == 0 || end - start < DIRECT_CALL_SIZE)
        return 0;
    uintptr_t target = direct_call_target(end);
    if (target == 0 || walk_function_start(target) != target ||
        is_jump_stub((const uint8_t *)target))
        return 0;
    return (caller & ~ADDRESS_MASK) | target;
}

static __attribute__((noinline)) void walk_and_write(const struct lock_span *span) {
    uint64_t frames[SPAN_FRAMES_MAX];
    _cleanup_(mixer_releasep) struct mixer *mixer = NULL;
    struct mixed_stack stack = sample_mix_here(frames, ELEMENTSOF(frames), &mixer);
    uint32_t own = 0;
    while (own < stack.count && is_own_frame(stack.frames[own]))
        own++;
    uint64_t callee = own > 0 && own < stack.count ? departed_callee(stack.frames[own]) : 0;
    if (callee != 0)
        stack.frames[--own] = callee;
    sample_lock(span, (struct mixed_stack){stack.frames + own, stack.count - own, stack.is_cut});
}

static void record(const struct lock_span *span) {
    bool was_recording = mine.is_recording;
    mine.is_recording = true;
    /* A signal handler may have forked since the caller asked. */
    if (is_watched)
        walk_and_write(span);
    mine.is_recording = was_recording;
    if (mine.has_parents_ring && !was_recording) {
        mine.has_parents_ring = false;
        sample_after_fork();
    }
}

/* Otherwise a handler has jumped out of the wait in the slot, and nothing else will end it. */
static bool may_be_inside_wait(const struct thread *thread, uintptr_t frame) {
    return frame < mine.wait_frame - SIGNAL_FRAME_SIZE_MIN || frame >= thread->stack_high ||
           mine.wait_frame < thread->stack_low;
}

struct lock_span contention_begin_wait(struct program_lock lock) {
    struct thread *thread = current_thread;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    int64_t now = read_time();
    struct lock_span wait = {lock, .start_ns = now};
    if (unlikely(thread->waits_since_ns != 0)) {
        /* A wait for the GIL spans several calls, and so is kept nowhere else. */
        if (lock.type != LOCK_TYPE_GIL && may_be_inside_wait(thread, frame))
            return wait;
        contention_cancel_wait(thread);
    }
    mine.wait_frame = frame;
    size_t bucket = contention_bucket(lock.address);
    if (contention_waiters[bucket] == 0)
        atomic_store_explicit(&changed_ns[bucket], now, memory_order_relaxed);
    contention_waiters[bucket]++;
    thread->awaited = lock;
    atomic_store_explicit(&thread->waits_since_ns, now, memory_order_release);
    return wait;
}

void contention_cancel_wait(struct thread *thread) {
    size_t bucket = contention_bucket(thread->awaited.address);
    if (atomic_exchange(&thread->waits_since_ns, 0) != 0)
        contention_waiters[bucket]--;
}

void contention_end_wait(struct lock_span wait, bool records_it) {
    struct thread *thread = current_thread;
    if (!thread)
        return;
    /* The record comes first, so that the core always finds the wait in one of the two places. */
    if (records_it && contention_is_watched()) {
        wait.end_ns = read_time();
        if (choose(&wait))
            record(&wait);
    }
    if (thread->awaited.address == wait.lock.address)
        contention_cancel_wait(thread);
}

void contention_note_taken(const void *lock, bool is_exclusive) {
    if (!contention_has_waiters(lock) || !contention_is_watched())
        return;
    if (is_exclusive) {
        atomic_store_explicit(&changed_ns[contention_bucket((uintptr_t)lock)], read_time(),
                              memory_order_relaxed);
    } else {
        mine.read_lock = (uintptr_t)lock;
        mine.read_since_ns = read_time();
    }
}

void contention_note_release(struct program_lock lock, bool is_exclusive) {
    _Atomic int64_t *changed = &changed_ns[contention_bucket(lock.address)];
    struct lock_span span = {lock, .is_hold = true, .start_ns = *changed};
    span.end_ns = read_time();
    if (is_exclusive)
        atomic_store_explicit(changed, span.end_ns, memory_order_relaxed);
    else if (mine.read_lock == lock.address)
        span.start_ns = MAX(span.start_ns, mine.read_since_ns);
    if (choose(&span))
        record(&span);
}
