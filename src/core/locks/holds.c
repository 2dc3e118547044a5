#include "core/locks/holds.h"

#include "base/clock.h"
#include "core/collect/collector.h"
#include "core/locks/labels.h"

#define LOCKS_MAX 256
#define HOLDS_MAX 64

/* For so long after a hold was recorded by chance, others may have gone unrecorded. */
#define SAMPLING_LASTS (20 * NS_PER_MS)

/* A hold is recorded just before the unlock, so a wait for it can begin this much after its end. */
#define UNLOCKING_TAKES NS_PER_MS

struct hold {
    struct origin origin;
    int64_t start_ns, end_ns, weight;
    int64_t owed_count, owed_ns;
};

struct lock_holds {
    struct program_lock lock;
    uint64_t added; /* ever; the last HOLDS_MAX are kept */
    int64_t released_ns, sampled_ns;
    struct hold items[HOLDS_MAX];
};

struct holds {
    size_t count;
    uintptr_t addresses[LOCKS_MAX];
    struct lock_holds *locks[LOCKS_MAX];
};

void delay_emit(const struct delay *delay, enum blame blame, const struct origin *origin) {
    struct label_text text;
    label_text_init(&text, origin->labels ? origin->labels->text : "", labels_size(origin->labels),
                    delay->lock);
    _cleanup_(labels_unrefp) struct labels *labels = labels_intern(text.text, text.size);
    struct event event = {CAPTURE_LOCKS, delay->end_ns, delay->ns, *origin, delay->count, blame};
    event.origin.labels = labels;
    if (!labels)
        event.origin.stack = NULL;
    collector_emit(&event);
}

void delay_emit_unknown(const struct delay *delay) {
    _cleanup_(stack_unrefp) struct stack *stack = stack_of_marker(MARKER_UNKNOWN_HOLDER);
    delay_emit(delay, BLAME_HOLDER, &(struct origin){stack});
}

struct holds *holds_new(void) {
    return calloc(1, sizeof(struct holds));
}

static size_t kept(const struct lock_holds *lock) {
    return MIN(lock->added, HOLDS_MAX);
}

/* 0 is the oldest. */
static struct hold *hold_at(struct lock_holds *lock, size_t i) {
    return &lock->items[(lock->added - kept(lock) + i) % HOLDS_MAX];
}

static void settle(const struct lock_holds *lock, struct hold *hold) {
    struct delay delay = {lock->lock, hold->start_ns, hold->end_ns, hold->owed_count,
                          hold->owed_ns};
    if (delay.count != 0 || delay.ns != 0)
        delay_emit(&delay, BLAME_HOLDER, &hold->origin);
    hold->owed_count = hold->owed_ns = 0;
}

static void drop(const struct lock_holds *lock, struct hold *hold) {
    settle(lock, hold);
    stack_unref(hold->origin.stack);
    labels_unref(hold->origin.labels);
    *hold = (struct hold){0};
}

static void clear(struct lock_holds *lock) {
    for (size_t i = 0; i < kept(lock); i++)
        drop(lock, hold_at(lock, i));
    lock->added = 0;
    lock->sampled_ns = 0;
}

void holds_free(struct holds *holds) {
    for (size_t i = 0; i < holds->count; i++) {
        clear(holds->locks[i]);
        free(holds->locks[i]);
    }
    free(holds);
}

void holds_flush(struct holds *holds) {
    for (size_t i = 0; i < holds->count; i++)
        for (size_t k = 0; k < kept(holds->locks[i]); k++)
            settle(holds->locks[i], hold_at(holds->locks[i], k));
}

static struct lock_holds *find(const struct holds *holds, uintptr_t address) {
    for (size_t i = 0; i < holds->count; i++)
        if (holds->addresses[i] == address)
            return holds->locks[i];
    return NULL;
}

/* A new entry, or else that of the lock that has been quiet for longest. */
static struct lock_holds *make_room(struct holds *holds, struct program_lock lock) {
    size_t at = holds->count;
    if (at < LOCKS_MAX) {
        holds->locks[at] = calloc(1, sizeof(struct lock_holds));
        if (!holds->locks[at])
            return NULL;
        holds->count++;
    } else {
        at = 0;
        for (size_t i = 1; i < holds->count; i++)
            if (holds->locks[i]->released_ns < holds->locks[at]->released_ns)
                at = i;
        clear(holds->locks[at]);
    }
    holds->addresses[at] = lock.address;
    holds->locks[at]->lock = lock;
    return holds->locks[at];
}

void holds_add(struct holds *holds, const struct lock_span *span, const struct origin *origin) {
    struct lock_holds *lock = find(holds, span->lock.address) ?: make_room(holds, span->lock);
    if (!lock)
        return;
    struct hold *hold = &lock->items[lock->added++ % HOLDS_MAX];
    drop(lock, hold);
    *hold = (struct hold){*origin, span->start_ns, span->end_ns, MAX(span->weight, 1)};
    stack_ref(origin->stack);
    labels_ref(origin->labels);
    lock->released_ns = span->end_ns;
    if (span_is_sampled(span))
        lock->sampled_ns = span->end_ns;
}

int64_t holds_last_release(struct holds *holds, struct program_lock lock) {
    const struct lock_holds *found = find(holds, lock.address);
    return found ? found->released_ns : 0;
}

/* Each hold counts for as long as it lay within the wait. Returns the time in which the lock may
 * have been held by someone whom we did not see. */
static int64_t weigh_exactly(struct lock_holds *lock, const struct delay *delay, int64_t *weights) {
    int64_t first_start = delay->end_ns, covered = 0;
    for (size_t i = 0; i < kept(lock); i++) {
        const struct hold *hold = hold_at(lock, i);
        int64_t start = MAX(hold->start_ns, delay->start_ns);
        bool was_ending = hold->origin.tid == delay->lock.holder &&
                          hold->end_ns < delay->start_ns &&
                          hold->end_ns >= delay->start_ns - UNLOCKING_TAKES &&
                          (i + 1 == kept(lock) || hold_at(lock, i + 1)->end_ns >= delay->start_ns);
        bool overlaps = was_ending || (hold->end_ns >= delay->start_ns && start <= delay->end_ns);
        weights[i] = overlaps ? MAX(MIN(hold->end_ns, delay->end_ns) - start, 1) : 0;
        covered += weights[i];
        first_start = overlaps ? MIN(first_start, start) : first_start;
    }
    /* Of a wait that outlasted them, the holds that are kept stand for the earlier ones. */
    int64_t start = lock->added > HOLDS_MAX ? MAX(hold_at(lock, 0)->start_ns, delay->start_ns)
                                            : delay->start_ns;
    /* Between two holds that we saw, a lock is free, unless another process can take it. */
    return MAX(delay->lock.is_shared ? delay->end_ns - start - covered : first_start - start, 0);
}

/* Too few of the wait's own holds were recorded, so all recent ones stand for them. */
static int64_t weigh_by_sample(struct lock_holds *lock, const struct delay *delay,
                               int64_t *weights) {
    int64_t start = delay->start_ns, covered = 0;
    for (size_t i = 0; i < kept(lock); i++) {
        const struct hold *hold = hold_at(lock, i);
        weights[i] = hold->end_ns >= delay->start_ns - SAMPLING_LASTS ? hold->weight : 0;
        covered += weights[i];
        start = weights[i] > 0 ? MIN(start, hold->start_ns) : start;
    }
    return delay->lock.is_shared ? MAX(delay->end_ns - start - covered, 0) : 0;
}

void holds_blame(struct holds *holds, const struct delay *delay) {
    struct lock_holds *lock = find(holds, delay->lock.address);
    int64_t weights[HOLDS_MAX], total = 0;
    if (lock && lock->sampled_ns != 0 && lock->sampled_ns >= delay->start_ns - SAMPLING_LASTS)
        total = weigh_by_sample(lock, delay, weights);
    else if (lock)
        total = weigh_exactly(lock, delay, weights);
    size_t count = lock ? kept(lock) : 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];

    /* A count cannot be divided, so it goes to one of them, by chance. */
    struct delay rest = *delay;
    int64_t chosen = (int64_t)(hash_mix(0, delay->end_ns) % MAX(total, 1)), passed = 0;
    for (size_t i = 0; i < count && total > 0; i++) {
        struct hold *hold = hold_at(lock, i);
        passed += weights[i];
        int64_t left = (int64_t)((__int128)delay->ns * (total - passed) / total);
        hold->owed_ns += rest.ns - left;
        rest.ns = left;
        if (chosen < passed) {
            hold->owed_count += rest.count;
            rest.count = 0;
        }
    }
    if (lock)
        lock->lock = delay->lock;
    if (rest.count != 0 || rest.ns != 0)
        delay_emit_unknown(&rest);
}
