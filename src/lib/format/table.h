/* What the formats for a terminal share: a header, amounts in one unit, and notes at the end. Our
 * threads. */
#pragma once

#include "base/text.h"
#include "lib/format/format.h"

struct table {
    const struct profile *profile, *flat;
    double sum;
    double whole; /* what is 100%: in a difference, all the change, gains and losses alike */
};

/* flat is the profile after profile_flatten(). */
struct table table_of(const struct profile *profile, const struct profile *flat);

/* The totals, the comments that tell what the profile is of, its warnings, and the columns' names.
 */
int table_write_header(const struct table *table, struct error *error, struct buffer *out);

/* The columns of a row, up to its function. */
void table_write_amounts(const struct table *table, double self, double total, struct buffer *out);

/* The function of a location of the flat profile, and for Python its file and line. */
void table_write_function(const struct table *table, uint32_t location, struct buffer *out);

/* The remaining comments. */
int table_write_notes(const struct table *table, struct error *error, struct buffer *out);
