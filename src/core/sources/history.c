#include "core/sources/history.h"

#include <math.h>

#include "abi/host.h"
#include "base/array.h"
#include "base/text.h"
#include "base/time_text.h"
#include "core/collect/report.h"
#include "lib/format/heap_dump.h"
#include "lib/format/history_segment.h"

/* Less than this of a range is not worth a remark: it is how long a request takes. */
#define MISSING_MIN (100 * NS_PER_MS)

/* The events of one segment that have the same stack and thread. */
struct group {
    uint32_t origin;
    uint32_t sample; /* in the profile */
    double count;
    int64_t amount;
};

struct reading {
    struct report report;
    enum history_part part;
    struct held_range range;
    bool merge_threads;
    int64_t period;     /* nanoseconds; 0 for allocations */
    double count_carry; /* what rounding has left over */

    /* The first and last point of the series in the range, and the amount sampled between them. */
    struct history_point first_point, last_point;
    int64_t sampled_between;

    /* Of the segment in hand. */
    struct group *groups;
    size_t group_count, group_capacity;
    struct hash_index index;
};

static struct group *find_group(const struct reading *reading, uint32_t origin) {
    size_t cursor = 0;
    for (uint32_t i;
         (i = hash_index_next(&reading->index, hash_mix(0, origin), &cursor)) != HASH_NONE;)
        if (reading->groups[i].origin == origin)
            return &reading->groups[i];
    return NULL;
}

static struct group *add_group(struct reading *reading, uint32_t origin) {
    if (ARRAY_RESERVE(reading->groups, reading->group_capacity, reading->group_count + 1) < 0 ||
        hash_index_add(&reading->index, hash_mix(0, origin), reading->group_count) < 0)
        return NULL;
    reading->groups[reading->group_count] = (struct group){origin};
    return &reading->groups[reading->group_count++];
}

/* False if the event is outside the range. A span of wall time is cut to fit. */
static bool read_event(const struct reading *reading, const struct history_segment *segment,
                       size_t number, struct history_sample *event) {
    if (!history_read_event(segment, number, event))
        return false;
    if (reading->part == HISTORY_WALL) {
        int64_t start = MAX(event->time_ns - event->amount, reading->range.from_ns);
        event->time_ns = MIN(event->time_ns, reading->range.to_ns);
        event->amount = event->time_ns - start;
    }
    if (reading->period != 0)
        event->count = (double)event->amount / (double)reading->period;
    return event->amount > 0 && event->time_ns > reading->range.from_ns &&
           event->time_ns <= reading->range.to_ns;
}

static int sum_events(struct reading *reading, const struct history_segment *segment) {
    for (size_t i = 0; i < segment->event_count; i++) {
        struct history_sample event;
        if (!read_event(reading, segment, i, &event))
            continue;
        struct group *group = find_group(reading, event.origin) ?: add_group(reading, event.origin);
        if (!group)
            return -ENOMEM;
        group->count += event.count;
        group->amount = add_saturated(group->amount, event.amount);
        if (event.time_ns > reading->first_point.time_ns &&
            event.time_ns <= reading->last_point.time_ns)
            reading->sampled_between = add_saturated(reading->sampled_between, event.amount);
    }
    return 0;
}

static int add_sample(struct reading *reading, const struct history_segment *segment,
                      struct group *group) {
    struct history_origin read;
    if (!history_read_origin(segment, group->origin, &read))
        read = (struct history_origin){.frames = {MARKER_FRAME(MARKER_LOST)}, .frame_count = 1};
    _cleanup_(stack_unrefp) struct stack *stack = stack_intern(read.frames, read.frame_count);
    _cleanup_(labels_unrefp) struct labels *labels =
        labels_intern(read.thread.labels, read.thread.labels_size);
    if (!stack || !labels)
        return -ENOMEM;
    struct origin origin = {stack, labels};
    if (!reading->merge_threads)
        origin_set_thread(&origin, read.thread.tid, read.thread.name);

    double count = round(group->count + reading->count_carry);
    reading->count_carry += group->count - count;
    report_add(&reading->report, &origin,
               (int64_t[HEAP_VALUE_COUNT]){(int64_t)count, group->amount});
    group->sample = reading->report.builder.last_sample;
    return 0;
}

static void add_moments(struct reading *reading, const struct history_segment *segment) {
    for (size_t i = 0; i < segment->event_count; i++) {
        struct history_sample event;
        const struct group *group =
            read_event(reading, segment, i, &event) ? find_group(reading, event.origin) : NULL;
        if (group)
            profile_add_moment(reading->report.builder.profile, group->sample,
                               event.time_ns + reading->range.to_real_ns, event.amount);
    }
}

static int add_segment(struct reading *reading, const struct history_segment *segment) {
    reading->group_count = 0;
    int r = sum_events(reading, segment);
    for (size_t i = 0; r == 0 && i < reading->group_count; i++)
        r = add_sample(reading, segment, &reading->groups[i]);
    if (r == 0)
        add_moments(reading, segment);
    hash_index_done(&reading->index);
    return r;
}

static int add_segments(struct reading *reading) {
    int r = 0;
    for (size_t number = 0; r == 0 && number < HISTORY_SEGMENTS_MAX; number++) {
        struct history_segment segment;
        if (!host->history_pin(number, &segment))
            continue;
        if (segment.part == reading->part)
            r = add_segment(reading, &segment);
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
    reading->first_point = points[first];
    reading->last_point = points[last];
    *paused_ns = points[MIN(last + 1, count - 1)].heap_paused_ns -
                 points[first > 0 ? first - 1 : 0].heap_paused_ns;
    return 0;
}

static void add_header(const struct reading *reading) {
    struct profile *profile = reading->report.builder.profile;
    const struct held_range *range = &reading->range;
    if (reading->part == HISTORY_ALLOCS) {
        struct heap_status heap;
        host->heap_get_status(&heap);
        heap_profile_init(profile, heap.sample_bytes);
        profile->default_type = profile_string(profile, heap_value_name(HEAP_ALLOC_SPACE));
    } else {
        const char *name = reading->part == HISTORY_CPU ? "cpu" : "wall";
        profile_add_type(profile, "samples", "count");
        profile_add_type(profile, name, "nanoseconds");
        profile_set_period(profile, name, "nanoseconds", reading->period);
    }
    profile->time_ns = range->from_ns + range->to_real_ns;
    profile->duration_ns = range->to_ns - range->from_ns;
    report_duration(profile);
    if (reading->period != 0)
        profile_comment(profile, "Sampling frequency (Hz): %.0f",
                        (double)NS_PER_S / (double)reading->period);
    profile_comment_history(profile);
}

static void describe_range(const struct reading *reading, const struct history_status *status) {
    struct profile *profile = reading->report.builder.profile;
    const struct held_range *range = &reading->range;
    const struct history_part_status *part = &status->parts[reading->part];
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

/* CPU time that no signal reported, if it is more than chance explains. */
static void add_unsampled(struct reading *reading) {
    int64_t period = reading->period;
    int64_t used = reading->last_point.cpu_ns - reading->first_point.cpu_ns;
    int64_t missing = used - reading->sampled_between;
    double deviation = sqrt((double)MAX(used, 0) * (double)period);
    if (missing > used / 8 + 4 * period + (int64_t)(3 * deviation))
        report_add_lost(&reading->report, missing / period, missing / period * period,
                        "the time of threads that had no timer or had SIGPROF blocked, or were "
                        "starting or ending");
}

static void describe_allocations(const struct reading *reading, int64_t paused_ns) {
    struct profile *profile = reading->report.builder.profile;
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
    if (!heap.is_builtin)
        profile_comment(profile,
                        "Note: the program's jemalloc does not tell the size of what comes "
                        "from operator new or mallocx; each such sample counts as %s",
                        text_bytes(heap.sample_bytes, AMOUNT_WHOLE).text);
}

static int build(struct reading *reading, struct profile **out) {
    int64_t paused_ns = 0;
    int r = builder_init(&reading->report.builder, reading->part != HISTORY_WALL)
                ?: find_points(reading, &paused_ns);
    if (r < 0)
        return r;
    add_header(reading);
    r = add_segments(reading);
    if (r < 0)
        return r;

    struct history_status status;
    host->history_get_status(&status);
    describe_range(reading, &status);
    if (reading->part == HISTORY_CPU)
        add_unsampled(reading);
    if (reading->part == HISTORY_ALLOCS)
        describe_allocations(reading, paused_ns);
    report_gaps(&reading->report);
    return builder_finish(&reading->report.builder, out);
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
        .part = part, .merge_threads = merge_threads, .period = periods[part]};
    int r = history_clip(range, status.parts[part].held_since, error, &reading.range)
                ?: build(&reading, out);
    builder_done(&reading.report.builder);
    free(reading.groups);
    return r;
}
