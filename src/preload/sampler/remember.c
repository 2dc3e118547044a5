#include "preload/sampler/remember.h"

#include "base/hash.h"
#include "preload/history/segments.h"
#include "preload/sampler/quick_clock.h"

/* More than this would crowd the rest out of the history, and add little to a profile. */
#define ALLOCATIONS_PER_SECOND 50

static _Atomic int64_t cpu_period;
static atomic_bool takes_allocations;

static struct {
    _Alignas(64) _Atomic int64_t total_bytes;
    _Atomic int64_t least_bytes; /* that an event stands for */
    int64_t paced_bytes;         /* the total at the last pacing */
} allocations;

void remember_configure(int64_t cpu_period_ns, bool with_allocations) {
    cpu_period = cpu_period_ns;
    takes_allocations = with_allocations;
    allocations.total_bytes = allocations.least_bytes = allocations.paced_bytes = 0;
}

static _hot_ void add(struct thread *thread, struct history_entry *entry) {
    _Alignas(8) struct history_thread who;
    memset(&who, 0, offsetof(struct history_thread, labels));
    if (thread) {
        who.tid = thread->tid;
        memcpy(who.name, thread_name(thread), THREAD_NAME_SIZE);
        who.labels_size = thread_get_labels(thread, who.labels);
    }
    /* The rest of the last word is compared too. */
    for (size_t i = who.labels_size; i % 8 != 0; i++)
        who.labels[i] = '\0';
    entry->thread = &who;
    entry->time_ns = quick_clock_ns(HISTORY_CLOCK);
    history_add(entry);
    entry->thread = NULL;
}

_hot_ int64_t remember_thin_cpu(struct thread *thread, int64_t ns) {
    int64_t period = atomic_load_explicit(&cpu_period, memory_order_relaxed);
    if (period == 0)
        return 0;
    /* So that a thread that runs for a tenth of a period has a tenth of a chance to be counted. */
    if (thread->history_carry_ns < 0)
        thread->history_carry_ns =
            (int64_t)(hash_mix(sys_clock_ns(HISTORY_CLOCK), thread->tid) % period);
    int64_t total = thread->history_carry_ns + ns;
    thread->history_carry_ns = total % period;
    return total - thread->history_carry_ns;
}

_hot_ void remember_cpu(struct thread *thread, struct mixed_stack stack, int64_t ns) {
    float periods = (float)ns / (float)MAX(cpu_period, 1);
    add(thread,
        &(struct history_entry){HISTORY_CPU, .amount = ns, .count = periods, .frames = stack.frames,
                                .frame_count = stack.count, .is_cut = stack.is_cut});
}

void remember_allocation(const uint64_t *frames, size_t frame_count, double objects, double bytes) {
    if (!takes_allocations)
        return;
    int64_t amount = (int64_t)bytes, least = allocations.least_bytes;
    int64_t total = atomic_fetch_add(&allocations.total_bytes, amount);
    /* A light sample is kept with the chance of its share, and then stands for all of that. */
    if (amount < least) {
        if ((int64_t)(hash_mix(hash_mix(0, total), least) % least) >= amount)
            return;
        objects *= (double)least / bytes;
        amount = least;
    }
    add(current_thread,
        &(struct history_entry){HISTORY_ALLOCS, .amount = amount, .count = (float)objects,
                                .frames = frames, .frame_count = frame_count});
}

int64_t remember_pace_allocations(int64_t elapsed_ns) {
    int64_t total = allocations.total_bytes;
    double seconds = (double)MAX(elapsed_ns, NS_PER_S) / NS_PER_S;
    allocations.least_bytes =
        (int64_t)((double)(total - allocations.paced_bytes) / seconds / ALLOCATIONS_PER_SECOND);
    allocations.paced_bytes = total;
    return total;
}

void remember_wall(const struct raw_sample *sample) {
    _Alignas(8) struct history_thread who = {sample->tid, sample->labels_size};
    memcpy(who.name, sample->thread_name, THREAD_NAME_SIZE);
    memcpy(who.labels, sample->labels, sample->labels_size);
    int64_t time_ns = sample->time_ns + clock_ns(HISTORY_CLOCK) - now_ns();
    history_add(&(struct history_entry){HISTORY_WALL, time_ns, sample->weight,
                                        (float)sample->weight / NS_PER_S, &who, sample->frames,
                                        sample->frame_count});
}
