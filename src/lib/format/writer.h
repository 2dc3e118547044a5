/* The writers behind the format table, and what they share. Our threads. */
#pragma once

#include "lib/format/format.h"

int folded_write(const struct profile *profile, struct error *error, struct buffer *out);
int jemalloc_write(const struct profile *profile, struct error *error, struct buffer *out);
int legacy_write(const struct profile *profile, struct error *error, struct buffer *out);
int mzfg_write(const struct profile *profile, struct error *error, struct buffer *out);
int speedscope_write(const struct profile *profile, struct error *error, struct buffer *out);
int svg_write(const struct profile *profile, struct error *error, struct buffer *out);
int top_write(const struct profile *profile, struct error *error, struct buffer *out);
int tree_write(const struct profile *profile, struct error *error, struct buffer *out);

/* With no profile, the viewer that asks for a file. */
int html_write(const struct profile *profile, struct error *error, struct buffer *out);

/* -ENOMEM, or -EFBIG past FORMAT_OUTPUT_LIMIT. A small profile can repeat a long name without end,
 * so writers ask after each name. */
int output_status(const struct buffer *out, struct error *error);

/* Whether the type at this position has that unit. */
bool type_has_unit(const struct profile *profile, size_t type, const char *unit);

/* The nanoseconds of one sample, if the type is a time and the profile says; else 1. */
int64_t sample_period_ns(const struct profile *profile, size_t type);

/* Turns times into whole samples. What rounding leaves over goes to the next, so totals hold.
 * A count is never rounded up to a time that no longer fits in 64 bits. */
struct sample_counter {
    int64_t period, carry;
};
int64_t count_samples(struct sample_counter *counter, int64_t value);
