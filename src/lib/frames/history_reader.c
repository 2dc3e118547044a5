#include "lib/frames/history_reader.h"

#include <math.h>

#include "base/array.h"
#include "base/clock.h"
#include "lib/format/heap_dump.h"
#include "lib/format/history_segment.h"
#include "lib/frames/gaps.h"

#define COUNT_MAX 1e18

/* The events of one segment that have the same stack and thread. */
struct group {
    uint32_t origin;
    uint32_t sample; /* in the profile */
    double count;
    int64_t amount;
};

void history_reader_begin(struct history_reader *reader, uint64_t heap_sample_bytes) {
    struct profile *profile = reader->builder.profile;
    if (reader->part == HISTORY_ALLOCS) {
        heap_profile_init(profile, heap_sample_bytes);
        profile->default_type = profile_string(profile, heap_value_name(HEAP_ALLOC_SPACE));
    } else {
        const char *name = reader->part == HISTORY_CPU ? "cpu" : "wall";
        profile_add_type(profile, "samples", "count");
        profile_add_type(profile, name, "nanoseconds");
        profile_set_period(profile, name, "nanoseconds", reader->period);
    }
    profile->time_ns = reader->from_ns + reader->to_real_ns;
    profile->duration_ns = reader->to_ns - reader->from_ns;
    profile_comment_duration(profile);
    if (reader->period != 0)
        profile_comment(profile, "Sampling frequency (Hz): %.0f",
                        (double)NS_PER_S / (double)reader->period);
    profile_comment_history(profile);
}

static struct group *find_group(const struct history_reader *reader, uint32_t origin) {
    size_t cursor = 0;
    for (uint32_t i;
         (i = hash_index_next(&reader->index, hash_mix(0, origin), &cursor)) != HASH_NONE;)
        if (reader->groups[i].origin == origin)
            return &reader->groups[i];
    return NULL;
}

static struct group *add_group(struct history_reader *reader, uint32_t origin) {
    if (ARRAY_RESERVE(reader->groups, reader->group_capacity, reader->group_count + 1) < 0 ||
        hash_index_add(&reader->index, hash_mix(0, origin), reader->group_count) < 0)
        return NULL;
    reader->groups[reader->group_count] = (struct group){origin};
    return &reader->groups[reader->group_count++];
}

/* False if the event is outside the range. A span of wall time is cut to fit. */
static bool read_event(const struct history_reader *reader, const struct history_segment *segment,
                       size_t number, struct history_sample *event) {
    if (!history_read_event(segment, number, event))
        return false;
    if (reader->part == HISTORY_WALL) {
        int64_t start = MAX(event->time_ns - event->amount, reader->from_ns);
        event->time_ns = MIN(event->time_ns, reader->to_ns);
        event->amount = event->time_ns - start;
    }
    if (reader->period != 0)
        event->count = (double)event->amount / (double)reader->period;
    return event->amount > 0 && event->time_ns > reader->from_ns && event->time_ns <= reader->to_ns;
}

static int sum_events(struct history_reader *reader, const struct history_segment *segment) {
    for (size_t i = 0; i < segment->event_count; i++) {
        struct history_sample event;
        if (!read_event(reader, segment, i, &event))
            continue;
        struct group *group = find_group(reader, event.origin) ?: add_group(reader, event.origin);
        if (!group)
            return -ENOMEM;
        group->count += event.count;
        group->amount = add_saturated(group->amount, event.amount);
        if (event.time_ns > reader->first_point.time_ns &&
            event.time_ns <= reader->last_point.time_ns)
            reader->sampled_between = add_saturated(reader->sampled_between, event.amount);
    }
    return 0;
}

static void add_sample(struct history_reader *reader, const struct history_segment *segment,
                       struct group *group) {
    struct history_origin read;
    if (!history_read_origin(segment, group->origin, &read))
        read = (struct history_origin){.frames = {MARKER_FRAME(MARKER_LOST)}, .frame_count = 1};
    struct sample_thread thread = {reader->merge_threads ? 0 : read.thread.tid, read.thread.name,
                                   read.thread.labels, read.thread.labels_size};

    double rounded = round(MIN(group->count, COUNT_MAX) + reader->count_carry);
    reader->count_carry += MIN(group->count, COUNT_MAX) - rounded;
    int64_t count = (int64_t)rounded;
    if (builder_add_labelled(&reader->builder, read.frames, read.frame_count, &thread,
                             (int64_t[HEAP_VALUE_COUNT]){count, group->amount}))
        reader->cut = add_saturated(reader->cut, count);
    if (read.frames[read.frame_count - 1] == MARKER_FRAME(MARKER_UNAVAILABLE))
        reader->unavailable = add_saturated(reader->unavailable, count);
    reader->all = add_saturated(reader->all, count);
    group->sample = reader->builder.last_sample;
}

static void add_moments(struct history_reader *reader, const struct history_segment *segment) {
    for (size_t i = 0; i < segment->event_count; i++) {
        struct history_sample event;
        const struct group *group =
            read_event(reader, segment, i, &event) ? find_group(reader, event.origin) : NULL;
        if (group)
            profile_add_moment(reader->builder.profile, group->sample,
                               event.time_ns + reader->to_real_ns, event.amount);
    }
}

int history_reader_add(struct history_reader *reader, const struct history_segment *segment) {
    reader->group_count = 0;
    int r = sum_events(reader, segment);
    for (size_t i = 0; r == 0 && i < reader->group_count; i++)
        add_sample(reader, segment, &reader->groups[i]);
    if (r == 0)
        add_moments(reader, segment);
    hash_index_done(&reader->index);
    return r;
}

void history_reader_add_unsampled(struct history_reader *reader) {
    int64_t period = reader->period;
    int64_t used = reader->last_point.cpu_ns - reader->first_point.cpu_ns;
    int64_t missing = used - reader->sampled_between;
    double deviation = sqrt((double)MAX(used, 0) * (double)period);
    if (missing <= used / 8 + 4 * period + (int64_t)(3 * deviation))
        return;
    gaps_add_lost(&reader->builder, missing / period, missing / period * period,
                  "the time of threads that had no timer or had SIGPROF blocked, were "
                  "starting or ending, or ran only between the kernel's ticks");
    reader->all += missing / period;
}

int history_reader_finish(struct history_reader *reader, struct profile **out) {
    gaps_describe(reader->builder.profile, reader->cut, reader->unavailable, reader->all);
    return builder_finish(&reader->builder, out);
}

void history_reader_done(struct history_reader *reader) {
    builder_done(&reader->builder);
    free(reader->groups);
}
