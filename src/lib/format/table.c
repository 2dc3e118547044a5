#include "lib/format/table.h"

#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "lib/format/flatten.h"
#include "lib/format/writer.h"
#include "lib/profile/python_file.h"

/* How many minor remarks may stand between the reader and the first row. */
#define REMARKS_ABOVE 2

struct table table_of(const struct profile *profile, const struct profile *flat) {
    struct table table = {profile, flat};
    for (size_t i = 0; i < flat->sample_count; i++) {
        table.sum += (double)*sample_values(flat, i);
        table.whole += fabs((double)*sample_values(flat, i));
    }
    return table;
}

static struct amount amount_of(const struct table *table, double value) {
    const char *unit = value != 0 ? profile_text(table->flat, table->flat->types[0].unit) : "";
    /* With no space before the unit, so that the columns split at spaces. */
    return text_amount_beside(value, table->whole, unit, AMOUNT_NO_SPACE);
}

void table_write_amounts(const struct table *table, double self, double total, struct buffer *out) {
    buffer_printf(out, "%11s %6.1f%% %11s %6.1f%%  ", amount_of(table, self).text,
                  100 * self / table->whole, amount_of(table, total).text,
                  100 * total / table->whole);
}

/* Comments give sizes in powers of 1000, for Materialize's sake, and tables in powers of 1024.
 * Returns where such a size starts at the end of the comment, or NULL. */
static const char *find_si_size(const char *comment, double *bytes) {
    static const char *const units[] = {" kB", " MB", " GB", " TB"};
    const char *colon = strrchr(comment, ':');
    if (!colon || colon[1] != ' ' || colon[2] < '0' || colon[2] > '9')
        return NULL;
    char *unit;
    *bytes = (double)strtoul(colon + 1, &unit, 10);
    if (unit[0] == '.' && strspn(unit + 1, "0123456789") == 2)
        *bytes += (double)strtoul(unit + 1, &unit, 10) / 100;
    for (size_t i = 0; i < ELEMENTSOF(units); i++) {
        *bytes *= 1000;
        if (streq(unit, units[i]))
            return colon + 1;
    }
    return NULL;
}

static int write_comment(const char *comment, struct error *error, struct buffer *out) {
    double bytes;
    const char *size = find_si_size(comment, &bytes);
    size_t size_length = size ? strlen(size) : 0;
    text_append_plain(out, comment);
    if (size && buffer_status(out) == 0) {
        buffer_truncate(out, out->size - size_length);
        buffer_printf(out, " %s", text_amount(bytes, "bytes", AMOUNT_NO_SPACE).text);
    }
    buffer_putc(out, '\n');
    return output_status(out, error);
}

enum place {
    NOWHERE,
    ABOVE,
    BELOW
};

/* Call it for each comment in turn, with *remarks at 0 for the first. */
static enum place place_of(const struct profile *profile, const char *comment, size_t *remarks) {
    static const char *const essentials[] = {"Warning",        COMMENT_HISTORY, COMMENT_FILTERED,
                                             COMMENT_HEAVIEST, COMMENT_LOCKS,   "Peak "};
    for (size_t i = 0; i < ELEMENTSOF(essentials); i++)
        if (startswith(comment, essentials[i]))
            return ABOVE;
    if (profile->duration_ns > 0 && startswith(comment, COMMENT_SECONDS))
        return NOWHERE;
    bool is_allocator_statistic = find_si_size(comment, &(double){0});
    return is_allocator_statistic || ++*remarks > REMARKS_ABOVE ? BELOW : ABOVE;
}

static int write_comments(const struct profile *profile, enum place place, struct error *error,
                          struct buffer *out) {
    const char *gap = place == BELOW ? "\n" : "";
    int r = output_status(out, error);
    for (size_t i = 0, remarks = 0; r == 0 && i < profile->comment_count; i++) {
        const char *comment = profile_text(profile, profile->comments[i]);
        if (place_of(profile, comment, &remarks) != place)
            continue;
        buffer_puts(out, gap);
        gap = "";
        r = write_comment(comment, error, out);
    }
    return r;
}

int table_write_header(const struct table *table, struct error *error, struct buffer *out) {
    const struct profile *profile = table->profile;
    buffer_puts(out, "Type: ");
    text_append_plain(out, profile_text(table->flat, table->flat->types[0].type));
    buffer_printf(out, "\nTotal: %s\n", amount_of(table, table->sum).text);
    if (profile->duration_ns > 0)
        buffer_printf(out, "Duration: %.2fs\n", (double)profile->duration_ns / NS_PER_S);
    int r = write_comments(profile, ABOVE, error, out);
    buffer_printf(out, "\n%11s %7s %11s %7s  %s\n", "self", "self%", "total", "total%", "function");
    return r;
}

void table_write_function(const struct table *table, uint32_t location, struct buffer *out) {
    const char *file = flat_file(table->flat, location);
    buffer_puts(out, flat_name(table->flat, location, 0));
    if (file[0])
        buffer_printf(out, "  %s:%" PRId64, python_file_of(file).module,
                      location_lines(table->flat, location)->line);
}

int table_write_notes(const struct table *table, struct error *error, struct buffer *out) {
    return write_comments(table->profile, BELOW, error, out);
}
