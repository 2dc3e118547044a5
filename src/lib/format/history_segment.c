#include "lib/format/history_segment.h"

#define COUNT_MAX 1e18

bool history_read_event(const struct history_segment *segment, size_t number,
                        struct history_sample *sample) {
    const struct history_event *event = history_event_at(segment->words, number);
    int64_t time_ns = atomic_load_explicit(&event->time_ns, memory_order_acquire);
    if (time_ns <= 0)
        return false;
    *sample = (struct history_sample){time_ns, event->amount, event->count,
                                      (uint32_t)event->stack << 16 | event->thread};
    return sample->amount >= 0 && sample->count >= 0 && sample->count < COUNT_MAX;
}

/* NULL unless all of the block lies before the limit. */
static const struct history_block *find_block(const struct history_segment *segment, size_t word,
                                              size_t limit) {
    if (word < segment->blocks_start || word >= limit)
        return NULL;
    const struct history_block *block = (const struct history_block *)(segment->words + word);
    return word + 1 + block->word_count <= limit ? block : NULL;
}

static bool has_whole_labels(const struct history_thread *thread) {
    size_t texts = 0;
    for (size_t i = 0; i < thread->labels_size; i++)
        texts += thread->labels[i] == '\0';
    return thread->labels_size == 0 ||
           (texts % 2 == 0 && thread->labels[thread->labels_size - 1] == '\0');
}

static bool read_thread(const struct history_segment *segment, size_t word,
                        struct history_thread *thread) {
    const struct history_block *block = find_block(segment, word, segment->blocks_end);
    size_t size = block ? block->word_count * sizeof(uint64_t) : 0;
    if (size < offsetof(struct history_thread, labels) || size > sizeof *thread)
        return false;
    memcpy(thread, block->words, size);
    thread->name[THREAD_NAME_SIZE - 1] = '\0';
    return thread->labels_size <= size - offsetof(struct history_thread, labels) &&
           has_whole_labels(thread);
}

bool history_read_origin(const struct history_segment *segment, uint32_t origin,
                         struct history_origin *out) {
    out->frame_count = 0;
    /* A block's parent was made before it, so the chain ends. */
    for (size_t word = origin >> 16, limit = segment->blocks_end; word != 0;) {
        const struct history_block *block = find_block(segment, word, limit);
        if (!block || block->word_count > ELEMENTSOF(out->frames) - out->frame_count)
            return false;
        memcpy(out->frames + out->frame_count, block->words, block->word_count * sizeof(uint64_t));
        out->frame_count += block->word_count;
        limit = word;
        word = block->parent;
    }
    return out->frame_count > 0 && read_thread(segment, origin & UINT16_MAX, &out->thread);
}
