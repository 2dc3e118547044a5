/* A text table of each function's own weight (self) and its weight with all that it calls. */
#include <inttypes.h>
#include <math.h>

#include "lib/format/flatten.h"
#include "lib/format/table.h"
#include "lib/format/writer.h"
#include "lib/profile/responsible.h"

/* Of a Python function. */
#define LINES_SHOWN 3
#define LEAST_LINE_SHARE 0.05

/* A location of the flat profile. Only a Python function has several. */
struct line_total {
    uint32_t location;
    double total;
    size_t last_sample;
};

struct row {
    const char *name;
    double self, total;
    double delegated;   /* what standard libraries did for this function of the program's */
    double distance;    /* from the leaf, in frames, times the weight of each stack */
    size_t last_sample; /* plus 1: a recursive function counts once in a stack */
    struct line_total lines[LINES_SHOWN]; /* heaviest first */
    size_t line_count;
    double line_weight; /* of all its lines, shown or not */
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
    return strcmp(left->name, right->name)
               ?: (left->lines[0].location < right->lines[0].location ? -1 : 1);
}

static struct row *row_of(const struct profile *flat, struct row *rows, uint32_t location) {
    return &rows[location_lines(flat, location)->function];
}

static void add_stacks(const struct profile *flat, struct row *rows, struct line_total *lines) {
    for (size_t i = 0; i < flat->sample_count; i++) {
        const uint32_t *frames = sample_frames(flat, i);
        double value = (double)*sample_values(flat, i);
        row_of(flat, rows, frames[0])->self += value;
        for (size_t j = 0; j < flat->samples[i].frame_count; j++) {
            if (lines[frames[j]].last_sample != i + 1)
                lines[frames[j]].total += value;
            lines[frames[j]].last_sample = i + 1;

            struct row *row = row_of(flat, rows, frames[j]);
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
            row_of(table->flat, rows, sample_frames(table->flat, positions[i])[caller])
                ->delegated += (double)value;
    }
}

static void add_line(struct row *row, struct line_total line) {
    row->line_weight += fabs(line.total);
    size_t at = row->line_count;
    row->line_count = MIN(at + 1, LINES_SHOWN);
    for (; at > 0 && fabs(row->lines[at - 1].total) < fabs(line.total); at--)
        if (at < LINES_SHOWN)
            row->lines[at] = row->lines[at - 1];
    if (at < LINES_SHOWN)
        row->lines[at] = line;
}

/* Keeps the rows that have a weight, in order, and returns how many those are. */
static size_t rank_rows(const struct profile *flat, struct row *rows,
                        const struct line_total *lines) {
    for (uint32_t i = 0; i < flat->location_count; i++) {
        struct row *row = row_of(flat, rows, i);
        row->name = flat_name(flat, i, 0);
        add_line(row, (struct line_total){i, lines[i].total});
    }
    size_t count = 0;
    for (size_t i = 0; i < flat->function_count; i++)
        if (rows[i].self != 0 || rows[i].total != 0)
            rows[count++] = rows[i];
    qsort(rows, count, sizeof *rows, compare_rows);
    return count;
}

/* Such as "remember  shop/views.py:23 (61%), 25 (39%)". A line that has nearly all stands alone. */
static void write_function(const struct table *table, const struct row *row, struct buffer *out) {
    table_write_function(table, row->lines[0].location, out);
    for (size_t i = 0; i < row->line_count && row->line_weight > 0; i++) {
        const struct line_total *line = &row->lines[i];
        double share = fabs(line->total) / row->line_weight;
        if (i == 0 ? share > 1 - LEAST_LINE_SHARE : share < LEAST_LINE_SHARE)
            break;
        if (i > 0)
            buffer_printf(out, ", %" PRId64, location_lines(table->flat, line->location)->line);
        buffer_printf(out, " (%d%%)", (int)(100 * share + 0.5));
    }
    buffer_putc(out, '\n');
}

int top_write_rows(const struct profile *profile, size_t row_limit, struct error *error,
                   struct buffer *out) {
    _cleanup_(profile_freep) struct profile *flat = NULL;
    _cleanup_(freep) uint32_t *positions = calloc(profile->sample_count + 1, sizeof *positions);
    if (!positions)
        return -ENOMEM;
    int r = profile_flatten(
        profile, (struct flatten_options){.positions = positions, .python = PYTHON_BY_LINE}, &flat);
    if (r < 0)
        return r;
    _cleanup_(freep) struct row *rows = calloc(flat->function_count + 1, sizeof *rows);
    _cleanup_(freep) struct line_total *lines = calloc(flat->location_count + 1, sizeof *lines);
    if (!rows || !lines)
        return -ENOMEM;
    struct table table = table_of(profile, flat);
    add_stacks(flat, rows, lines);
    add_delegated(&table, positions, rows);
    size_t count = rank_rows(flat, rows, lines);

    r = table_write_header(&table, error, out);
    for (size_t i = 0; r == 0 && i < MIN(count, row_limit); i++) {
        table_write_amounts(&table, rows[i].self, rows[i].total, out);
        write_function(&table, &rows[i], out);
        r = output_status(out, error);
    }
    if (count > row_limit)
        buffer_printf(out, "(and %zu more)\n", count - row_limit);
    return r ?: table_write_notes(&table, error, out);
}

int top_write(const struct profile *profile, struct error *error, struct buffer *out) {
    return top_write_rows(profile, SIZE_MAX, error, out);
}
