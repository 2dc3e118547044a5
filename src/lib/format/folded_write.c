/* Writes folded stacks: a line for each, "root;caller;leaf WEIGHT". */
#include <inttypes.h>

#include "base/array.h"
#include "lib/format/flatten.h"
#include "lib/format/reader.h"
#include "lib/format/writer.h"
#include "lib/profile/python_file.h"

struct sorter {
    const struct profile *flat;
    uint32_t *ranks; /* of the locations, by name */
};

static int compare_names(const void *a, const void *b, void *context) {
    const struct profile *flat = ((const struct sorter *)context)->flat;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return strcmp(flat_name(flat, left, 0), flat_name(flat, right, 0))
               ?: strcmp(flat_file(flat, left), flat_file(flat, right));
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

static uint32_t *sort_stacks(const struct profile *flat) {
    _cleanup_(freep) uint32_t *ranks = calloc(flat->location_count + 1, sizeof *ranks);
    struct sorter sorter = {flat, ranks};
    _cleanup_(freep) uint32_t *names = array_order(flat->location_count, compare_names, &sorter);
    if (!ranks || !names)
        return NULL;
    for (size_t i = 0; i < flat->location_count; i++)
        ranks[names[i]] = i;
    return array_order(flat->sample_count, compare_stacks, &sorter);
}

/* The format has no escapes. A colon for the semicolon is what its other producers write. */
static void append_name(struct buffer *out, const char *name) {
    for (const char *end; *(end = strchrnul(name, ';')); name = end + 1) {
        buffer_append(out, name, end - name);
        buffer_putc(out, ':');
    }
    buffer_puts(out, name);
}

/* assets/viewer/python.js knows this form, to compare with a folded file. */
static void append_frame(struct buffer *out, const struct profile *flat, uint32_t location) {
    const char *file = flat_file(flat, location);
    append_name(out, flat_name(flat, location, 0));
    if (!file[0])
        return;
    buffer_puts(out, " (");
    append_name(out, python_file_of(file).module);
    buffer_putc(out, ')');
}

static bool ends_in_number(const char *name) {
    const char *end = name + strlen(name);
    while (end > name && end[-1] == ' ')
        end--;
    const char *blank = memrchr(name, ' ', end - name);
    double number;
    return blank && span_to_decimal((struct span){blank + 1, end}, &number);
}

/* If every line is like "worker 1 5", the file is read as one with two counts. */
static bool all_end_in_numbers(const struct profile *flat, const uint32_t *order,
                               struct sample_counter counter) {
    for (size_t i = 0; i < flat->sample_count; i++)
        if (count_samples(&counter, *sample_values(flat, order[i])) != 0 &&
            !ends_in_number(flat_name(flat, *sample_frames(flat, order[i]), 0)))
            return false;
    return true;
}

static bool starts_as_comment(const char *name) {
    name += strspn(name, " ");
    return streq(name, "#") || startswith(name, "# ");
}

/* A semicolon at either end adds no frame, and keeps a name there from meaning something else. */
static int write_stack(const struct profile *flat, size_t sample, bool closes, struct error *error,
                       struct buffer *out) {
    const uint32_t *frames = sample_frames(flat, sample);
    size_t count = flat->samples[sample].frame_count;
    if (starts_as_comment(flat_name(flat, frames[count - 1], 0)))
        buffer_putc(out, ';');
    int r = 0;
    for (size_t i = count; r == 0 && i-- > 0;) {
        append_frame(out, flat, frames[i]);
        if (i > 0 || closes)
            buffer_putc(out, ';');
        r = output_status(out, error);
    }
    return r;
}

int folded_write(const struct profile *profile, struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *flat = NULL;
    int r = profile_flatten(profile, (struct flatten_options){.python = PYTHON_BY_FILE}, &flat);
    if (r < 0)
        return r;
    _cleanup_(freep) uint32_t *order = sort_stacks(flat);
    if (!order)
        return -ENOMEM;

    struct sample_counter counter = {sample_period_ns(profile, profile_default_type(profile))};
    bool closes = all_end_in_numbers(flat, order, counter);
    for (size_t i = 0; r == 0 && i < flat->sample_count; i++) {
        int64_t weight = count_samples(&counter, *sample_values(flat, order[i]));
        if (weight == 0)
            continue;
        r = write_stack(flat, order[i], closes, error, out);
        buffer_printf(out, " %" PRId64 "\n", weight);
    }
    return r < 0 ? r : output_status(out, error);
}
