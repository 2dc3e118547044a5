/* A text table of each function's own weight (self) and its weight with all that it calls. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "lib/format/flatten.h"
#include "lib/format/writer.h"

struct row {
    const char *name;
    double self, total;
    size_t last_sample; /* plus 1: a recursive function counts once in a stack */
};

static struct amount format_amount(const struct profile *flat, double value) {
    const char *unit =
        flat->type_count > 0 && value != 0 ? profile_text(flat, flat->types[0].unit) : "";
    /* With no space before the unit, so that the columns split at spaces. */
    return text_amount(value, unit, AMOUNT_NO_SPACE);
}

static int compare_rows(const void *a, const void *b) {
    const struct row *left = a, *right = b;
    if (fabs(left->self) != fabs(right->self))
        return fabs(left->self) > fabs(right->self) ? -1 : 1;
    if (fabs(left->total) != fabs(right->total))
        return fabs(left->total) > fabs(right->total) ? -1 : 1;
    return strcmp(left->name, right->name);
}

/* Fills a row for each location, and returns how many have a weight. Those come first. */
static size_t fill_rows(const struct profile *flat, struct row *rows) {
    for (size_t i = 0; i < flat->sample_count; i++) {
        const uint32_t *frames = sample_frames(flat, i);
        double value = (double)*sample_values(flat, i);
        rows[frames[0]].self += value;
        for (size_t j = 0; j < flat->samples[i].frame_count; j++) {
            struct row *row = &rows[frames[j]];
            if (row->last_sample != i + 1)
                row->total += value;
            row->last_sample = i + 1;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < flat->location_count; i++) {
        rows[i].name = flat_name(flat, i, 0);
        if (rows[i].self != 0 || rows[i].total != 0)
            count++;
    }
    qsort(rows, flat->location_count, sizeof *rows, compare_rows);
    return count;
}

static int write_header(const struct profile *profile, const struct profile *flat, double sum,
                        struct error *error, struct buffer *out) {
    buffer_puts(out, "Type: ");
    text_append_plain(out, profile_text(flat, flat->types[0].type));
    buffer_printf(out, "\nTotal: %s\n", format_amount(flat, sum).text);
    if (profile->duration_ns > 0)
        buffer_printf(out, "Duration: %.2fs\n", (double)profile->duration_ns / NS_PER_S);
    int r = 0;
    for (size_t i = 0; r == 0 && i < profile->comment_count; i++) {
        text_append_plain(out, profile_text(profile, profile->comments[i]));
        buffer_putc(out, '\n');
        r = output_status(out, error);
    }
    buffer_printf(out, "\n%11s %7s %11s %7s  %s\n", "self", "self%", "total", "total%", "function");
    return r;
}

int top_write_rows(const struct profile *profile, size_t row_limit, struct error *error,
                   struct buffer *out) {
    _cleanup_(profile_freep) struct profile *flat = NULL;
    int r = profile_flatten(profile, (struct flatten_options){0}, &flat);
    if (r < 0)
        return r;
    _cleanup_(freep) struct row *rows = calloc(flat->location_count + 1, sizeof *rows);
    if (!rows)
        return -ENOMEM;
    size_t count = fill_rows(flat, rows);

    /* In a difference, shares are of all the change, gains and losses alike. */
    double sum = 0, whole = 0;
    for (size_t i = 0; i < flat->sample_count; i++) {
        sum += (double)*sample_values(flat, i);
        whole += fabs((double)*sample_values(flat, i));
    }
    r = write_header(profile, flat, sum, error, out);
    for (size_t i = 0; r == 0 && i < MIN(count, row_limit); i++) {
        buffer_printf(out, "%11s %6.1f%% %11s %6.1f%%  %s\n",
                      format_amount(flat, rows[i].self).text, 100 * rows[i].self / whole,
                      format_amount(flat, rows[i].total).text, 100 * rows[i].total / whole,
                      rows[i].name);
        r = output_status(out, error);
    }
    if (count > row_limit)
        buffer_printf(out, "(and %zu more)\n", count - row_limit);
    return r < 0 ? r : output_status(out, error);
}

int top_write(const struct profile *profile, struct error *error, struct buffer *out) {
    return top_write_rows(profile, SIZE_MAX, error, out);
}
