#include "core/sources/history.h"

#include "abi/host.h"
#include "base/text.h"
#include "base/time_text.h"
#include "core/collect/builder.h"
#include "core/collect/collector.h"
#include "lib/frames/history_reader.h"

/* Less than this of a range is not worth a remark: it is how long a request takes. */
#define MISSING_MIN (100 * NS_PER_MS)

struct reading {
    struct history_reader reader;
    struct held_range range;
};

static int add_segments(struct reading *reading) {
    int r = 0;
    for (size_t number = 0; r == 0 && number < HISTORY_SEGMENTS_MAX; number++) {
        struct history_segment segment;
        if (!host->history_pin(number, &segment))
            continue;
        if (segment.part == reading->reader.part)
            r = history_reader_add(&reading->reader, &segment);
        host->history_unpin(number);
    }
    return r;
}

/* Also returns for how long heap sampling was paused, from the point before the range to the one
 * after it. */
static int find_points(struct reading *reading, int64_t *paused_ns) {
    _cleanup_(freep) struct history_point *points = NULL;
    size_t count, first = 0;
    int r = history_get_points(&points, &count);
    if (r < 0)
        return r;
    size_t last = count - 1;
    while (first < last && points[first].time_ns < reading->range.from_ns)
        first++;
    /* The last point is for now, and so a moment after a range that ends now. */
    while (last > first && points[last].time_ns > reading->range.to_ns + MISSING_MIN)
        last--;
    reading->reader.first_point = points[first];
    reading->reader.last_point = points[last];
    *paused_ns = points[MIN(last + 1, count - 1)].heap_paused_ns -
                 points[first > 0 ? first - 1 : 0].heap_paused_ns;
    return 0;
}

static void describe_range(const struct reading *reading, const struct history_status *status) {
    struct profile *profile = reading->reader.builder.profile;
    const struct held_range *range = &reading->range;
    const struct history_part_status *part = &status->parts[reading->reader.part];
    /* It may have been dropped while it was being read. */
    bool was_shortened = part->shortened && part->held_since >= range->from_ns;
    if (was_shortened && (range->missing_before_ns > 0 || part->held_since > range->from_ns))
        profile_comment(profile,
                        "Warning: the history is full, and so only reaches back to %s; a lower "
                        "PROFHTTP_HISTORY_HZ makes it reach further",
                        time_text(part->held_since + range->to_real_ns).text);
    else if (range->missing_before_ns >= MISSING_MIN && range->from_ns == status->started_ns)
        profile_comment(profile, "Only part of the range: the process started within it");
    else if (range->missing_before_ns >= MISSING_MIN)
        profile_comment(profile,
                        "Warning: only part of the range is held: the history keeps %g s "
                        "(PROFHTTP_HISTORY)",
                        (double)status->window_ns / NS_PER_S);
    if (range->missing_after_ns >= NS_PER_S)
        profile_comment(profile, "Warning: only part of the range is held: it ends in the future");
}

/* A process takes its history with it, and only its parent knows how much that was. */
static void describe_children(const struct reading *reading) {
    const struct history_reader *reader = &reading->reader;
    int64_t theirs = host->history_children_cpu_ns(reader->from_ns, reader->to_ns);
    if (theirs >= MISSING_MIN &&
        theirs * 10 >= reader->last_point.cpu_ns - reader->first_point.cpu_ns)
        profile_comment(reader->builder.profile,
                        "Warning: children that ended in or near this range had used %.1f s of CPU "
                        "time, and their history is gone; a capture with pid=all includes such "
                        "children",
                        (double)theirs / NS_PER_S);
}

static void describe_allocations(const struct reading *reading, int64_t paused_ns) {
    struct profile *profile = reading->reader.builder.profile;
    struct heap_status heap;
    host->heap_get_status(&heap);
    if (paused_ns > 0)
        profile_comment(profile, "Warning: guarded CPU captures paused sampling in or near this "
                                 "range; allocations made meanwhile are missing (guard=0 avoids "
                                 "the pause)");
    if (!heap.from_start && heap.active_since_ns > profile->time_ns)
        profile_comment(profile,
                        "Warning: sampling was activated at %s; earlier allocations may be missing",
                        time_text(heap.active_since_ns).text);
    if (heap.guesses_sizes)
        profile_comment(profile,
                        "Note: the program's jemalloc does not tell the size of what comes "
                        "from operator new or mallocx; each such sample counts as %s",
                        text_bytes(heap.sample_bytes, AMOUNT_WHOLE).text);
}

static int build(struct reading *reading, struct profile **out) {
    int64_t paused_ns = 0;
    int r = builder_init(&reading->reader.builder, reading->reader.part != HISTORY_WALL)
                ?: find_points(reading, &paused_ns);
    if (r < 0)
        return r;
    struct heap_status heap;
    host->heap_get_status(&heap);
    reading->reader.from_ns = reading->range.from_ns;
    reading->reader.to_ns = reading->range.to_ns;
    reading->reader.to_real_ns = reading->range.to_real_ns;
    history_reader_begin(&reading->reader, heap.sample_bytes);
    r = add_segments(reading);
    if (r < 0)
        return r;

    struct history_status status;
    host->history_get_status(&status);
    describe_range(reading, &status);
    describe_children(reading);
    if (reading->reader.part == HISTORY_CPU)
        history_reader_add_unsampled(&reading->reader);
    if (reading->reader.part == HISTORY_ALLOCS)
        describe_allocations(reading, paused_ns);
    return history_reader_finish(&reading->reader, out);
}

int history_profile(enum history_part part, struct time_range range, bool merge_threads,
                    struct error *error, struct profile **out) {
    struct history_status status;
    host->history_get_status(&status);
    if (status.parts[part].unavailable)
        return error_set(error, -ENOTSUP, "the history has no such profile: %s",
                         status.parts[part].unavailable);
    if (part == HISTORY_WALL)
        captures_flush();

    const int64_t periods[HISTORY_PART_COUNT] = {
        [HISTORY_CPU] = status.cpu_period_ns, [HISTORY_WALL] = HISTORY_WALL_PERIOD};
    struct reading reading = {
        {.part = part, .merge_threads = merge_threads, .period = periods[part]}};
    int r = history_clip(range, status.parts[part].held_since, error, &reading.range)
                ?: build(&reading, out);
    history_reader_done(&reading.reader);
    return r;
}
