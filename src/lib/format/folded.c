/* Folded stacks: a line for each, "root;caller;leaf WEIGHT". */
#include <inttypes.h>

#include "lib/format/flatten.h"
#include "lib/format/reader.h"
#include "lib/format/writer.h"

struct sorter {
    const struct profile *flat;
    uint32_t *ranks; /* of the locations, by name */
};

static int compare_names(const void *a, const void *b, void *context) {
    const struct profile *flat = ((const struct sorter *)context)->flat;
    return strcmp(flat_name(flat, *(const uint32_t *)a, 0),
                  flat_name(flat, *(const uint32_t *)b, 0));
}

static int compare_stacks(const void *a, const void *b, void *context) {
    const struct sorter *sorter = context;
    const struct sample *left = &sorter->flat->samples[*(const uint32_t *)a];
    const struct sample *right = &sorter->flat->samples[*(const uint32_t *)b];
    const uint32_t *frames = sorter->flat->frames;
    for (size_t i = left->frame_count, j = right->frame_count; i > 0 && j > 0; i--, j--) {
        uint32_t x = frames[left->first_frame + i - 1], y = frames[right->first_frame + j - 1];
        if (x != y)
            return sorter->ranks[x] < sorter->ranks[y] ? -1 : 1;
    }
    return left->frame_count < right->frame_count ? -1 : 1;
}

/* The numbers below count, in order; NULL when out of memory. */
static uint32_t *sorted(size_t count, int (*compare)(const void *, const void *, void *),
                        struct sorter *sorter) {
    uint32_t *order = calloc(count + 1, sizeof *order);
    if (!order)
        return NULL;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare, sorter);
    return order;
}

static uint32_t *sort_stacks(const struct profile *flat) {
    _cleanup_(freep) uint32_t *ranks = calloc(flat->location_count + 1, sizeof *ranks);
    struct sorter sorter = {flat, ranks};
    _cleanup_(freep) uint32_t *names = sorted(flat->location_count, compare_names, &sorter);
    if (!ranks || !names)
        return NULL;
    for (size_t i = 0; i < flat->location_count; i++)
        ranks[names[i]] = i;
    return sorted(flat->sample_count, compare_stacks, &sorter);
}

/* The format has no escapes. A colon for the semicolon is what its other producers write. */
static void append_name(struct buffer *out, const char *name) {
    for (const char *end; *(end = strchrnul(name, ';')); name = end + 1) {
        buffer_append(out, name, end - name);
        buffer_putc(out, ':');
    }
    buffer_puts(out, name);
}

int folded_write(const struct profile *profile, struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *flat = NULL;
    int r = profile_flatten(profile, (struct flatten_options){0}, &flat);
    if (r < 0)
        return r;
    _cleanup_(freep) uint32_t *order = sort_stacks(flat);
    if (!order)
        return -ENOMEM;

    struct sample_counter counter = {sample_period_ns(profile, profile_default_type(profile))};
    for (size_t i = 0; r == 0 && i < flat->sample_count; i++) {
        int64_t weight = count_samples(&counter, *sample_values(flat, order[i]));
        if (weight == 0)
            continue;
        for (size_t j = flat->samples[order[i]].frame_count; r == 0 && j-- > 0;) {
            append_name(out, flat_name(flat, sample_frames(flat, order[i])[j], 0));
            buffer_putc(out, j > 0 ? ';' : ' ');
            r = output_status(out, error);
        }
        buffer_printf(out, "%" PRId64 "\n", weight);
    }
    return r < 0 ? r : output_status(out, error);
}

/* A bare address stays one, so that it can still be given a name. */
static uint32_t read_frame(struct profile *profile, struct span name) {
    struct span digits = name;
    uint64_t address;
    if (span_take(&digits, "0x") && span_take_number(&digits, 16, &address) &&
        span_size(digits) == 0)
        return profile_location(profile, PROFILE_NONE, address, NULL, 0);
    struct function function = {profile_string_sized(profile, name.start, span_size(name))};
    struct line line = {profile_function(profile, &function)};
    return profile_location(profile, PROFILE_NONE, 0, &line, 1);
}

static int read_stack(struct reader *reader, struct span line) {
    struct span stack = line;
    while (stack.end > stack.start && !is_blank(stack.end[-1]))
        stack.end--;
    int64_t weight;
    if (stack.end == stack.start ||
        !reader_weight(reader, (struct span){stack.end, line.end}, &weight)) {
        if (reader->profile->sample_count > 0)
            return reader_fail(reader,
                               "\"%.*s\" does not end in a space and a weight (is the "
                               "file cut short?)",
                               SPAN_QUOTE(line));
        return error_set(reader->error, -EINVAL,
                         "The input is not pprof, mzfg, a jemalloc heap_v2 dump or a gperftools "
                         "profile. Nor is it folded stacks: line %zu, \"%.*s\", does not end in a "
                         "space and a weight.",
                         reader->line, SPAN_QUOTE(line));
    }
    while (stack.start < stack.end) {
        const char *end = memchr(stack.start, ';', span_size(stack));
        struct span name = span_trim((struct span){stack.start, end ? end : stack.end});
        int r = span_size(name) > 0 ? reader_push(reader, read_frame(reader->profile, name)) : 0;
        if (r < 0)
            return r;
        stack.start = end ? end + 1 : stack.end;
    }
    reader_reverse(reader);
    return reader_add_sample(reader, NULL, 0, &weight);
}

int folded_read(struct reader *reader) {
    reader->format = "folded";
    profile_add_type(reader->profile, "samples", "count");
    int r = 0;
    for (struct span line; r == 0 && reader_line(reader, &line);) {
        bool is_comment = line.start[0] == '#' && (span_size(line) == 1 || is_blank(line.start[1]));
        if (!is_comment)
            r = read_stack(reader, line);
    }
    if (r == 0 && reader->profile->sample_count == 0)
        return reader_fail(reader, "it has comments but no stacks");
    return r;
}
