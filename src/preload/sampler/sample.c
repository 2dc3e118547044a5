#include "preload/sampler/sample.h"

#include "base/hash.h"
#include "base/pages.h"
#include "preload/sampler/debts.h"
#include "preload/sampler/quick_clock.h"
#include "preload/sampler/remember.h"
#include "preload/sampler/timers.h"
#include "preload/unwind/cache.h"

#define SNAPSHOT_STACK_MAX (64 * KIB)
#define OBJECT_FRAMES_MAX 128

struct ring sample_ring;
static atomic_bool cpu_is_captured;
static atomic_bool perf_fds[2048] _bulky_;

int sample_prepare(void) {
    if (sample_ring.data)
        return 0;
    /* About 128 KiB for each processor that can be writing. */
    size_t size = MIB;
    for (long cpus = sysconf(_SC_NPROCESSORS_ONLN); cpus > 8 && size < 16 * MIB; cpus /= 2)
        size *= 2;
    void *data = pages_map(size);
    if (!data)
        return -ENOMEM;
    rule_cache_prefault();
    sample_ring.size = size;
    sample_ring.data = data;
    return 0;
}

int sample_capture_cpu(bool wanted) {
    int r = wanted ? sample_prepare() : 0;
    cpu_is_captured = wanted && r == 0;
    return r;
}

void sample_after_fork(void) {
    if (!sample_ring.data)
        return;
    cpu_is_captured = false;
    pages_unmap(sample_ring.data, sample_ring.size);
    sample_ring = (struct ring){0};
}

/* Reserves an entry and fills in all but its kind, its weight and the extra bytes. */
static _hot_ struct ring_entry *start_entry(struct thread *thread, struct mixed_stack stack,
                                            size_t extra, size_t *size) {
    size_t labels_room = thread && thread->has_labels ? LABELS_SIZE : 0;
    *size = sizeof(struct ring_entry) + stack.count * sizeof *stack.frames + labels_room + extra;
    struct ring_entry *entry = ring_reserve(&sample_ring, *size);
    if (!entry)
        return NULL;
    entry->time_ns = quick_clock_ns(CLOCK_MONOTONIC);
    entry->is_cut = stack.is_cut;
    entry->frame_count = stack.count;
    for (size_t i = 0; i < stack.count; i++)
        entry->frames[i] = stack.frames[i];
    if (thread) {
        memcpy(entry->thread_name, thread_name(thread), THREAD_NAME_SIZE);
        entry->tid = thread->tid;
    }
    if (labels_room)
        entry->labels_size = thread_get_labels(thread, entry_labels(entry));
    return entry;
}

static void add_runs(struct ring_entry *entry, const struct walk *walk, struct runs runs) {
    entry->run_word_count = runs.count;
    for (size_t i = 0; i < runs.count; i++)
        entry_run_words(entry)[i] = runs.words[i];
    for (size_t i = 0; runs.count > 0 && i < walk->count; i++)
        entry_stack_pointers(entry)[i] = walk->stack_pointers[i];
}

/* A complex rule may use any register, and only the leaf has them all. So libunwind starts again
 * from the leaf if that is near, and otherwise from the complex frame with sp and fp. */
static __attribute__((noinline)) struct ring_entry *
start_entry_with_snapshot(struct thread *thread, struct walk *walk, const struct mixer *mixer,
                          const ucontext_t *context, size_t *size) {
    uintptr_t leaf_sp = registers_from_context(context).sp;
    bool from_leaf = walk->registers.sp - leaf_sp < SNAPSHOT_STACK_MAX / 4;
    uintptr_t start = (from_leaf ? leaf_sp : walk->registers.sp) & -(uintptr_t)8;
    if (from_leaf && memory_is_readable(start - RED_ZONE))
        start -= RED_ZONE;
    bool on_stack = start >= thread->stack_low && start < thread->stack_high;
    size_t stack_size = on_stack ? MIN(SNAPSHOT_STACK_MAX, thread->stack_high - start) & -8
                                 : SNAPSHOT_STACK_MAX / 2;

    struct runs runs = mixer ? reading_runs(&mixer->reading) : (struct runs){0};
    size_t runs_size = runs.count > 0 ? (runs.count + walk->count) * sizeof(uint64_t) : 0;
    struct ring_entry *entry =
        start_entry(thread, (struct mixed_stack){walk->frames, walk->count, true},
                    runs_size + sizeof(struct snapshot) + stack_size, size);
    if (!entry)
        return NULL;
    add_runs(entry, walk, runs);
    entry->has_snapshot = true;
    struct snapshot *snapshot = entry_snapshot(entry);
    if (from_leaf) {
        registers_save_all(context, snapshot->registers);
        snapshot->known = UINT64_MAX;
    } else {
        snapshot_start_at_last_frame(snapshot, walk);
    }
    snapshot->stack_start = start;
    /* Where a coroutine's stack ends is not known, and what lies beyond may go at any moment. */
    long copied = on_stack ? (long)stack_size : memory_copy(snapshot->stack, start, stack_size);
    snapshot->stack_size = MAX(copied, 0);
    /* By words, since a sanitizer's memcpy would object to the program's poisoned frames. */
    for (size_t i = 0; on_stack && i < stack_size / 8; i++)
        ((uint64_t *)snapshot->stack)[i] = ((const volatile uint64_t *)start)[i];
    return entry;
}

/* Beside a perf event, which sees user time alone: a tick that lands in the kernel takes all the
 * time that no sample has stood for yet. */
static int64_t kernel_weight(struct thread *thread) {
    int64_t before = thread->system_ns;
    int64_t user = own_thread_clock_ns(CPU_CLOCK_USER_TICKS);
    thread->system_ns = own_thread_clock_ns(CPU_CLOCK_TICKS) - user;
    if (thread->system_ns == before)
        return 0;
    int64_t unsampled = own_thread_clock_ns(CPU_CLOCK_EXACT) - thread->sampled_ns;
    if (before < 0)
        thread->unsampled_ns = unsampled;
    return unsampled - thread->unsampled_ns;
}

/* The CPU time that a timer's signal stands for. */
static _hot_ __attribute__((noinline)) int64_t timer_weight(struct thread *thread,
                                                            const siginfo_t *info) {
    int64_t period = thread->period;
    if (period == 0)
        return 0;
    int64_t weight = period * (1 + (int64_t)info->si_overrun);
    if (unlikely(thread->awaits_first_tick)) {
        thread->awaits_first_tick = false;
        thread->name_version = 0;
        /* At a random phase, so that every later moment is as likely to be sampled as any other. */
        uint64_t random = hash_mix(own_thread_clock_ns(CPU_CLOCK_EXACT), thread->tid);
        struct itimerspec periodic = {timespec_from_ns(period),
                                      timespec_from_ns(1 + (int64_t)(random % period))};
        sys_call(SYS_timer_settime, thread->timer, 0, &periodic, NULL);
        weight = debts_settle(thread, kernel_tick_ns);
    }
    return thread->perf_period == 0 ? weight : kernel_weight(thread);
}

bool sample_claim_perf_fd(int fd) {
    if ((size_t)fd >= ELEMENTSOF(perf_fds))
        return false;
    perf_fds[fd] = true;
    return true;
}

_hot_ bool sample_signal_is_ours(const siginfo_t *info) {
    if (info->si_code != SI_TIMER)
        return info->si_code == POLL_IN && (size_t)info->si_fd < ELEMENTSOF(perf_fds) &&
               perf_fds[info->si_fd];
    struct thread *threads;
    size_t count = threads_all(&threads);
    return (uintptr_t)info->si_value.sival_ptr - (uintptr_t)threads < count * sizeof *threads;
}

_hot_ void sample_signal(const siginfo_t *info, const ucontext_t *context) {
    struct thread *thread = info->si_code == SI_TIMER ? info->si_value.sival_ptr : current_thread;
    if (!thread)
        return;
    /* A thread can be adopted in the moment before it enters a slot of its own. */
    if (unlikely(thread->is_adopted) &&
        (thread->tid != sys_gettid() || (current_thread && current_thread->tid == thread->tid)))
        return;
    int64_t weight = info->si_code == SI_TIMER ? timer_weight(thread, info) : thread->perf_period;
    if (weight <= 0)
        return;
    thread->sampled_ns += weight;
    int64_t history_weight = remember_thin_cpu(thread, weight);
    bool is_captured = atomic_load_explicit(&cpu_is_captured, memory_order_acquire);
    if (history_weight == 0 && !is_captured)
        return;

    struct walk walk;
    walk_init(&walk, registers_from_context(context), thread->stack_low, thread->stack_high,
              thread->area->frames, STACK_FRAMES_MAX);
    _cleanup_(mixer_releasep) struct mixer *mixer = mixer_take(&walk);
    walk_prefetch(&walk, thread->last_depth);
    if (is_captured)
        ring_prefetch(&sample_ring,
                      sizeof(struct ring_entry) + thread->last_depth * sizeof(uint64_t));
    enum walk_end end = walk_stack(&walk);
    thread->last_depth = walk.count;
    struct mixed_stack stack = mixer_mix(mixer, &walk, end != WALK_COMPLETE, BY_SIGNAL);
    if (history_weight != 0)
        remember_cpu(thread, stack, history_weight);
    if (!is_captured)
        return;

    size_t size;
    struct ring_entry *entry = end == WALK_COMPLEX
                                   ? start_entry_with_snapshot(thread, &walk, mixer, context, &size)
                                   : NULL;
    if (!entry)
        entry = start_entry(thread, stack, 0, &size);
    if (!entry) {
        sample_ring.dropped[CAPTURE_CPU] += weight;
        return;
    }
    entry->kind = CAPTURE_CPU;
    entry->weight = weight;
    ring_commit(entry, size);
}

void sample_object(size_t size) {
    if (!sample_ring.data || working_for_us)
        return;
    uint64_t frames[OBJECT_FRAMES_MAX];
    _cleanup_(mixer_releasep) struct mixer *mixer = NULL;
    struct mixed_stack stack = sample_mix_here(frames, ELEMENTSOF(frames), &mixer);

    size_t entry_size;
    struct ring_entry *entry = start_entry(current_thread, stack, 0, &entry_size);
    if (!entry) {
        sample_ring.dropped[CAPTURE_OBJECT]++;
        return;
    }
    entry->kind = CAPTURE_OBJECT;
    entry->weight = (int64_t)MIN(size, (size_t)1 << ADDRESS_BITS);
    ring_commit(entry, entry_size);
}

void sample_lock(const struct lock_span *span, struct mixed_stack stack) {
    size_t size;
    struct ring_entry *entry = start_entry(current_thread, stack, sizeof *span, &size);
    if (!entry) {
        sample_ring.dropped[CAPTURE_LOCKS] += span->is_hold ? 0 : span->weight;
        return;
    }
    entry->kind = CAPTURE_LOCKS;
    *entry_span(entry) = *span;
    ring_commit(entry, size);
}
