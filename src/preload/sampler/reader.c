#include "preload/sampler/reader.h"

#include "preload/sampler/sample.h"

static void present(const struct ring_entry *entry, void *context) {
    raw_sample_fn *visit = context;
    visit(&(struct raw_sample){.kind = entry->kind,
                               .time_ns = entry->time_ns,
                               .weight = entry->weight,
                               .tid = entry->tid,
                               .thread_name = entry->thread_name,
                               .labels = entry_labels(entry),
                               .labels_size = entry->labels_size,
                               .frames = entry->frames,
                               .frame_count = entry->frame_count,
                               .is_cut = entry->is_cut,
                               .snapshot = entry->has_snapshot ? entry_snapshot(entry) : NULL,
                               .runs = {entry_run_words(entry), entry->run_word_count},
                               .stack_pointers = entry_stack_pointers(entry),
                               .span = entry->kind == CAPTURE_LOCKS ? entry_span(entry) : NULL});
}

void samples_drain(raw_sample_fn *visit, int64_t dropped[CAPTURE_KIND_COUNT]) {
    ring_drain(&sample_ring, present, visit);
    for (size_t kind = 0; kind < CAPTURE_KIND_COUNT; kind++)
        dropped[kind] = atomic_exchange(&sample_ring.dropped[kind], 0);
}

void samples_release(void) {
    ring_release(&sample_ring);
}

uint32_t samples_ticket(void) {
    return sample_ring.wake;
}

void samples_wait(uint32_t ticket, int64_t deadline) {
    futex_wait(&sample_ring.wake, ticket, deadline);
}

void samples_wake(void) {
    futex_post(&sample_ring.wake);
}
