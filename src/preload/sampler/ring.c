#include "preload/sampler/ring.h"

#define WORKING_SIZE (64 * KIB)

static struct ring_entry *entry_at(const struct ring *ring, uint64_t position) {
    return (struct ring_entry *)(ring->data + (position & (ring->size - 1)));
}

_hot_ struct ring_entry *ring_reserve(struct ring *ring, size_t size) {
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed), padding;
    int64_t used;
    do {
        /* An entry never wraps: padding fills the end of the ring. */
        uint64_t room = ring->size - (head & (ring->size - 1));
        padding = room < size ? room : 0;
        used = (int64_t)(head - atomic_load_explicit(&ring->tail, memory_order_acquire));
        if (used + (int64_t)(padding + size) > (int64_t)ring->size)
            return NULL;
    } while (!atomic_compare_exchange_weak(&ring->head, &head, head + padding + size));

    if (padding > 0) {
        entry_at(ring, head)->kind = ENTRY_PADDING;
        ring_commit(entry_at(ring, head), padding);
    }
    /* At each quarter, since the reader may have stopped short at an entry being written. */
    uint64_t quarter = ring->size / 4;
    if (used >= 0 && used / quarter != (used + padding + size) / quarter)
        futex_post(&ring->wake);
    return entry_at(ring, head + padding);
}

_hot_ void ring_commit(struct ring_entry *entry, size_t size) {
    atomic_store_explicit(&entry->size, size, memory_order_release);
}

void ring_drain(struct ring *ring, void (*visit)(const struct ring_entry *, void *),
                void *context) {
    uint64_t tail = ring->tail;
    for (uint64_t head = ring->head; tail < head;) {
        struct ring_entry *entry = entry_at(ring, tail);
        size_t size = atomic_load_explicit(&entry->size, memory_order_acquire);
        if (size == 0)
            return;
        if (entry->kind != ENTRY_PADDING)
            visit(entry, context);
        /* Any of these bytes may be the size of a later entry. */
        memset(entry, 0, size);
        tail += size;
        atomic_store_explicit(&ring->tail, tail, memory_order_release);
    }
    /* Back to the start, so that at a low rate the handler meets no page for the first time. */
    uint64_t start = (tail | (ring->size - 1)) + 1;
    if ((tail & (ring->size - 1)) > WORKING_SIZE &&
        atomic_compare_exchange_strong(&ring->head, &tail, start))
        ring->tail = start;
}

void ring_release(struct ring *ring) {
    /* All of it is reserved meanwhile, against a late signal. */
    uint64_t empty = ring->tail;
    if (ring->data && atomic_compare_exchange_strong(&ring->head, &empty, empty + ring->size)) {
        sys_call(SYS_madvise, ring->data, ring->size, MADV_DONTNEED);
        ring->tail += ring->size;
    }
}
