#include "preload/mappings/journal.h"

#include <linux/futex.h>

#include "base/clock.h"
#include "preload/runtime/process.h"

#define QUEUE_SIZE 8192
#define NAP_NS (100 * NS_PER_US)
#define READER_NAPS_MAX 10000

struct change {
    struct address_range range;
    union {
        uint64_t stack;
        uint64_t spared_ticket;
    };
    bool removes;
};

static struct entry {
    struct change change;
    _Atomic uint64_t written; /* its ticket plus 1, once the change is there */
} queue[QUEUE_SIZE] _bulky_;

static _Atomic uint64_t next_ticket, next_to_apply;
static void *_Atomic table_holder; /* its thread pointer, which a fork child keeps */

/* A change was dropped, so any range with an earlier ticket may be out of date. */
static _Atomic uint64_t first_trusted;
static atomic_bool has_lost_track;

uint64_t journal_ticket(void) {
    return next_ticket;
}

static void nap(void) {
    static const uint32_t never_changes;
    sys_call(SYS_futex, &never_changes, FUTEX_WAIT_PRIVATE, 0,
             &(struct timespec){.tv_nsec = NAP_NS});
}

static bool try_to_take_table(void) {
    void *nobody = NULL;
    return atomic_compare_exchange_strong(&table_holder, &nobody, __builtin_thread_pointer());
}

/* At most one queue's worth, so that other threads cannot keep the caller here. */
static void apply_queued(void) {
    for (uint64_t ticket = next_to_apply, limit = next_ticket; ticket < limit; ticket++) {
        const struct entry *entry = &queue[ticket % QUEUE_SIZE];
        if (entry->written != ticket + 1)
            return;
        struct change change = entry->change;
        bool fits = change.removes
                        ? ranges_remove(change.range, change.spared_ticket)
                        : ranges_add((struct owned_range){change.range, ticket, change.stack});
        if (!fits)
            has_lost_track = true;
        next_to_apply = ticket + 1;
    }
}

static void distrust_before(uint64_t ticket) {
    has_lost_track = true;
    for (uint64_t old = first_trusted; old < ticket;)
        atomic_compare_exchange_weak(&first_trusted, &old, ticket);
}

static bool claim_ticket(uint64_t *ticket) {
    for (;;) {
        uint64_t applied = next_to_apply;
        *ticket = next_ticket;
        if (*ticket - applied >= QUEUE_SIZE)
            return false;
        if (atomic_compare_exchange_weak(&next_ticket, ticket, *ticket + 1))
            return true;
    }
}

static void submit(struct change change) {
    if (change.range.start >= change.range.end)
        return;
    uint64_t ticket;
    bool is_queued = claim_ticket(&ticket);
    if (is_queued) {
        queue[ticket % QUEUE_SIZE].change = change;
        queue[ticket % QUEUE_SIZE].written = ticket + 1;
    } else {
        distrust_before(ticket);
    }
    if (try_to_take_table()) {
        apply_queued();
        table_holder = NULL;
    }
    /* The thread that holds the queue up has lost its processor. Leave it one, before the queue is
     * full. If that thread never comes back, the queue fills and the naps end. */
    if (is_queued && next_to_apply + QUEUE_SIZE / 2 < ticket && process.active)
        nap();
}

void journal_add(struct address_range range, uint16_t stack) {
    submit((struct change){range, .stack = stack});
}

void journal_remove(struct address_range range, uint64_t ticket) {
    if (ticket > 0)
        submit((struct change){range, .spared_ticket = ticket, .removes = true});
}

static bool wait_for_table(void) {
    for (size_t naps = 0; naps < READER_NAPS_MAX; naps++, nap())
        if (try_to_take_table())
            return true;
    has_lost_track = true;
    return false;
}

size_t journal_copy(uintptr_t *after, size_t capacity, struct owned_range *out) {
    size_t count = 0, trusted = 0;
    if (wait_for_table()) {
        apply_queued();
        count = ranges_copy(*after, capacity, out);
        table_holder = NULL;
    }
    /* The table may have changed since the last call. */
    if (count > 0)
        out[0].range.start = MAX(out[0].range.start, *after);
    *after = count == capacity ? out[count - 1].range.end : UINTPTR_MAX;
    for (size_t i = 0; i < count; i++)
        if (out[i].ticket >= first_trusted)
            out[trusted++] = out[i];
    return trusted;
}

bool journal_has_lost_track(void) {
    return has_lost_track;
}

void journal_after_fork(void) {
    /* The threads that were about to write these entries are gone. */
    for (uint64_t ticket = next_to_apply; ticket < next_ticket; ticket++) {
        struct entry *entry = &queue[ticket % QUEUE_SIZE];
        if (entry->written == ticket + 1)
            continue;
        entry->change = (struct change){.removes = true};
        entry->written = ticket + 1;
    }
    /* If a signal handler forked, its own thread may hold the table, and will go on. */
    if (table_holder && table_holder != __builtin_thread_pointer())
        table_holder = NULL;
}
