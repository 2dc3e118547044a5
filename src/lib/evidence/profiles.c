#include "lib/evidence/profiles.h"

#include "abi/heap.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/time_text.h"
#include "lib/format/heap_dump.h"
#include "lib/frames/history_reader.h"

#define EVENT_WORDS (sizeof(struct history_event) / sizeof(uint64_t))

/* By how much the heap may have moved since its dump without a warning. */
#define HEAP_DRIFT_PERCENT 15
#define HEAP_DRIFT_MIN ((int64_t)MIB)

static int start_builder(const struct evidence *evidence, bool keeps_own_frames,
                         struct builder *builder) {
    builder->keeps_own_frames = keeps_own_frames;
    builder->objects.interpreter = evidence->interpreter;
    return objects_add_modules(&builder->objects, &evidence->objects) ?: builder_start(builder);
}

static void describe_process(const struct evidence *evidence, struct profile *profile) {
    profile_comment(profile, "Left by process: %d, %.200s", evidence->process.pid,
                    buffer_text(&evidence->command));
    profile_comment(profile, "Evidence ends: %s", time_text(evidence_end_ns(evidence)).text);
    if (evidence->failed_ns != 0)
        profile_comment(profile,
                        "Warning: from %s the process could not write its evidence, so this is "
                        "not how it ended",
                        time_text(evidence->failed_ns).text);
    if (evidence->records.damaged_bytes > 0)
        profile_comment(profile, "Warning: %zu bytes of the evidence are cut short or damaged",
                        evidence->records.damaged_bytes);
    if (evidence->unread_count > 0)
        profile_comment(profile,
                        "Warning: %zu records of the evidence could not be read; they may be from "
                        "a newer version of profhttp",
                        evidence->unread_count);
}

struct piece {
    struct evidence_segment head;
    struct record rest;
};

static bool read_piece(struct record record, struct piece *piece) {
    const struct evidence_segment *head = &piece->head;
    if (record.type != EVIDENCE_SEGMENT || record.version != EVIDENCE_RECORD_VERSION ||
        !record_take(&record, &piece->head, sizeof piece->head))
        return false;
    piece->rest = record;
    uint64_t words = head->word_count + head->event_count * EVENT_WORDS;
    uint64_t earlier = head->first_word + head->first_event * EVENT_WORDS;
    return record.size == words * sizeof(uint64_t) && earlier + words <= HISTORY_SEGMENT_WORDS &&
           head->blocks_start > 0 && head->blocks_start <= head->first_word;
}

static int by_segment(const void *left, const void *right) {
    const struct piece *a = left, *b = right;
    if (a->head.serial != b->head.serial)
        return a->head.serial < b->head.serial ? -1 : 1;
    return (a->rest.sequence > b->rest.sequence) - (a->rest.sequence < b->rest.sequence);
}

/* The caller frees them. */
static int list_pieces(const struct evidence *evidence, enum history_part part,
                       struct piece **pieces, size_t *count) {
    size_t capacity = 0;
    for (size_t i = 0; i < evidence->records.count; i++) {
        struct piece piece;
        if (!read_piece(evidence->records.items[i], &piece) || piece.head.part != part)
            continue;
        if (ARRAY_RESERVE(*pieces, capacity, *count + 1) < 0)
            return -ENOMEM;
        (*pieces)[(*count)++] = piece;
    }
    if (*count > 0)
        qsort(*pieces, *count, sizeof **pieces, by_segment);
    return 0;
}

/* After a missing piece, no block counts, and the events that need one are read as [lost]. */
static void add_piece(struct piece piece, uint64_t *words, struct history_segment *segment) {
    const struct evidence_segment *head = &piece.head;
    record_take(&piece.rest, words + head->first_word, head->word_count * sizeof(uint64_t));
    if (head->first_word <= segment->blocks_end)
        segment->blocks_end = MAX(segment->blocks_end, head->first_word + head->word_count);
    for (size_t i = 0; i < head->event_count; i++) {
        struct history_event *event = history_event_at(words, head->first_event + i);
        record_take(&piece.rest, event, sizeof *event);
        if (!evidence_is_sane(event->time_ns) || !evidence_is_sane(event->amount))
            event->time_ns = 0;
    }
    segment->event_count = MAX(segment->event_count, head->first_event + head->event_count);
}

static int add_segment(const struct piece *pieces, size_t count, struct history_reader *reader) {
    _cleanup_(freep) uint64_t *words = calloc(HISTORY_SEGMENT_WORDS, sizeof *words);
    if (!words)
        return -ENOMEM;
    uint32_t start = pieces[0].head.blocks_start;
    struct history_segment segment = {words, start, start, .part = reader->part};
    for (size_t i = 0; i < count; i++)
        add_piece(pieces[i], words, &segment);
    return history_reader_add(reader, &segment);
}

static int add_segments(const struct evidence *evidence, struct history_reader *reader) {
    _cleanup_(freep) struct piece *pieces = NULL;
    size_t count = 0;
    int r = list_pieces(evidence, reader->part, &pieces, &count);
    for (size_t first = 0, end = 0; r == 0 && first < count; first = end) {
        while (end < count && pieces[end].head.serial == pieces[first].head.serial)
            end++;
        r = add_segment(pieces + first, end - first, reader);
    }
    return r;
}

static void find_points(const struct evidence *evidence, struct history_reader *reader) {
    reader->first_point = reader->last_point = evidence_last_point(evidence);
    for (size_t i = evidence->point_count; i-- > 0;)
        if (evidence->points[i].time_ns >= reader->from_ns)
            reader->first_point = evidence->points[i];
}

static void warn_of_pause(int64_t paused_ns, struct profile *profile) {
    if (paused_ns > 0)
        profile_comment(profile, "Warning: guarded CPU captures paused sampling for a while; "
                                 "allocations made meanwhile are missing");
}

int evidence_history_profile(const struct evidence *evidence, enum history_part part,
                             struct error *error, struct profile **out) {
    static const char *const needs[] = {
        [HISTORY_CPU] = "no history of CPU samples: see PROFHTTP_HISTORY",
        [HISTORY_ALLOCS] = "no history of allocations: see PROFHTTP_HISTORY and PROFHTTP_HEAP",
        [HISTORY_WALL] = "no history of waiting threads, which needs PROFHTTP_HISTORY_WALL=1"};
    const struct evidence_progress *progress = &evidence->progress;
    const int64_t periods[HISTORY_PART_COUNT] = {
        [HISTORY_CPU] = progress->cpu_period_ns, [HISTORY_WALL] = HISTORY_WALL_PERIOD};
    if (progress->held_since[part] < 0 || (part == HISTORY_CPU && periods[part] == 0))
        return error_set(error, -ENODATA, "The process kept %s.", needs[part]);

    _cleanup_(history_reader_done) struct history_reader reader = {
        .part = part,
        .from_ns = progress->held_since[part],
        .to_ns = progress->time_ns,
        .to_real_ns = progress->to_real_ns,
        .period = periods[part]};
    find_points(evidence, &reader);
    int r = start_builder(evidence, part != HISTORY_WALL, &reader.builder);
    if (r < 0)
        return r;
    history_reader_begin(&reader, progress->heap_sample_bytes);
    describe_process(evidence, reader.builder.profile);
    r = add_segments(evidence, &reader);
    if (part == HISTORY_CPU)
        history_reader_add_unsampled(&reader);
    if (part == HISTORY_ALLOCS && reader.last_point.heap_paused_ns > 0)
        warn_of_pause(reader.last_point.heap_paused_ns, reader.builder.profile);
    return r ?: history_reader_finish(&reader, out);
}

static int add_live_stack(void *builder, const uint64_t *frames, size_t count,
                          const int64_t dumped[HEAP_VALUE_COUNT]) {
    const int64_t values[HEAP_VALUE_COUNT] = {[HEAP_INUSE_OBJECTS] = dumped[HEAP_INUSE_OBJECTS],
                                              [HEAP_INUSE_SPACE] = dumped[HEAP_INUSE_SPACE]};
    if (count > 0 && frames[0] != HEAP_FRAME_OURS && values[HEAP_INUSE_SPACE] > 0)
        builder_add_stack(builder, frames, count, values);
    return 0;
}

static void describe_heap(const struct evidence *evidence, struct profile *profile) {
    const struct evidence_heap *heap = &evidence->heap;
    struct history_point last = evidence_last_point(evidence);
    double age = (double)MAX(evidence->progress.time_ns - heap->time_ns, 0) / NS_PER_S;
    profile_comment(profile, "Heap size: %s, %.1f s before the evidence ends",
                    text_bytes(heap->bytes, 0).text, age);
    int64_t drift_max = MAX(last.heap_bytes / 100 * HEAP_DRIFT_PERCENT, HEAP_DRIFT_MIN);
    if (last.heap_bytes >= 0 && llabs(last.heap_bytes - heap->bytes) > drift_max)
        profile_comment(profile, "Warning: after this profile was taken, the heap went on to %s",
                        text_bytes(last.heap_bytes, 0).text);
    if (last.resident_bytes > 2 * MAX(heap->bytes, last.heap_bytes) + (int64_t)(64 * MIB))
        profile_comment(profile,
                        "Warning: %s were resident, so most of the memory is not in this profile",
                        text_bytes(last.resident_bytes, 0).text);
    if (!heap->from_start)
        profile_comment(profile, "Warning: sampling was activated after the program started; "
                                 "earlier allocations are missing");
    warn_of_pause(heap->paused_ns, profile);
}

int evidence_heap_profile(const struct evidence *evidence, struct error *error,
                          struct profile **out) {
    const struct record *dump = &evidence->heap_dump;
    if (!dump->content)
        return error_set(error, -ENODATA, "The process left no heap profile: %s.",
                         evidence->records.damaged_bytes > 0
                             ? "the file is cut short or damaged"
                             : "heap sampling was off, or does not work with its allocator");
    _cleanup_(builder_done) struct builder builder = {0};
    int r = start_builder(evidence, true, &builder);
    if (r < 0)
        return r;
    heap_profile_init(builder.profile, evidence->progress.heap_sample_bytes);
    builder.profile->time_ns = evidence->heap.time_ns + evidence->progress.to_real_ns;
    describe_process(evidence, builder.profile);
    describe_heap(evidence, builder.profile);
    uint64_t sample_bytes;
    return heap_dump_scan(dump->content, dump->size, add_live_stack, &builder, error, &sample_bytes)
               ?: builder_finish(&builder, out);
}
