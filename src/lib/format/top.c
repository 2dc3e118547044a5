/* A text table of each function's own weight (self) and its weight with all that it calls. */
#include <math.h>

#include "lib/format/flatten.h"
#include "lib/format/table.h"
#include "lib/format/writer.h"
#include "lib/profile/responsible.h"

struct row {
    const char *name;
    double self, total;
    double delegated;   /* what standard libraries did for this function of the program's */
    double distance;    /* from the leaf, in frames, times the weight of each stack */
    size_t last_sample; /* plus 1: a recursive function counts once in a stack */
};

static int compare_rows(const void *a, const void *b) {
    const struct row *left = a, *right = b;
    const double keys[][2] = {
        {fmax(fabs(left->self), fabs(left->delegated)),
         fmax(fabs(right->self), fabs(right->delegated))},
        {fabs(left->self), fabs(right->self)},
        {fabs(left->total), fabs(right->total)},
        {-left->distance, -right->distance},
    };
    for (size_t i = 0; i < ELEMENTSOF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] > keys[i][1] ? -1 : 1;
    return strcmp(left->name, right->name);
}

static void add_stacks(const struct profile *flat, struct row *rows) {
    for (size_t i = 0; i < flat->sample_count; i++) {
        const uint32_t *frames = sample_frames(flat, i);
        double value = (double)*sample_values(flat, i);
        rows[frames[0]].self += value;
        for (size_t j = 0; j < flat->samples[i].frame_count; j++) {
            struct row *row = &rows[frames[j]];
            if (row->last_sample == i + 1)
                continue;
            row->total += value;
            row->distance += (double)j * fabs(value);
            row->last_sample = i + 1;
        }
    }
}

/* positions gives the flat sample of each of the profile's. */
static void add_delegated(const struct table *table, const uint32_t *positions, struct row *rows) {
    const struct profile *profile = table->profile;
    size_t type = profile_default_type(profile);
    for (size_t i = 0; profile->type_count > 0 && i < profile->sample_count; i++) {
        int64_t value = sample_values(profile, i)[type];
        size_t caller = value != 0 ? count_library_frames(profile, i) : 0;
        if (caller > 0)
            rows[sample_frames(table->flat, positions[i])[caller]].delegated += (double)value;
    }
}

/* Keeps the rows that have a weight, in order, and returns how many those are. */
static size_t rank_rows(const struct profile *flat, struct row *rows) {
    size_t count = 0;
    for (size_t i = 0; i < flat->location_count; i++) {
        rows[i].name = flat_name(flat, i, 0);
        if (rows[i].self != 0 || rows[i].total != 0)
            rows[count++] = rows[i];
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    return count;
}

int top_write_rows(const struct profile *profile, size_t row_limit, struct error *error,
                   struct buffer *out) {
    _cleanup_(profile_freep) struct profile *flat = NULL;
    _cleanup_(freep) uint32_t *positions = calloc(profile->sample_count + 1, sizeof *positions);
    if (!positions)
        return -ENOMEM;
    int r = profile_flatten(profile, (struct flatten_options){.positions = positions}, &flat);
    if (r < 0)
        return r;
    _cleanup_(freep) struct row *rows = calloc(flat->location_count + 1, sizeof *rows);
    if (!rows)
        return -ENOMEM;
    struct table table = table_of(profile, flat);
    add_stacks(flat, rows);
    add_delegated(&table, positions, rows);
    size_t count = rank_rows(flat, rows);

    r = table_write_header(&table, error, out);
    for (size_t i = 0; r == 0 && i < MIN(count, row_limit); i++) {
        table_write_amounts(&table, rows[i].self, rows[i].total, out);
        buffer_printf(out, "%s\n", rows[i].name);
        r = output_status(out, error);
    }
    if (count > row_limit)
        buffer_printf(out, "(and %zu more)\n", count - row_limit);
    return r ?: table_write_notes(&table, error, out);
}

int top_write(const struct profile *profile, struct error *error, struct buffer *out) {
    return top_write_rows(profile, SIZE_MAX, error, out);
}
