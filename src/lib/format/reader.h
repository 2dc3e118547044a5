/* The readers behind format_read(), and what they share. Our threads. */
#pragma once

#include "lib/format/format.h"

#define READER_DEPTH_LIMIT 65536
#define READER_ALLOWANCE (384 * MIB)

/* What one entry of a table is taken to cost, in bytes, with its share of the indexes. */
#define ENTRY_COST 64

struct span {
    const char *start, *end;
};

struct reader {
    struct profile *profile;
    struct error *error;
    const char *format;      /* for messages */
    struct span input;       /* what is left of it */
    const char *origin;      /* its first byte */
    size_t line;             /* the number of the line in hand, or 0 in a binary format */
    size_t spent, allowance; /* see reader_spend() */
    double carry;            /* see reader_weight() */

    uint32_t *frames; /* the stack in hand */
    size_t frame_count, frame_capacity;
    size_t depth; /* its frames, inline ones included */

    uint32_t last_sample; /* where reader_add_sample() last added */
};

bool is_legacy(struct span input);
/* Tells the format by content: any but that of symbolized_read(), which wraps one of them. */
int bare_profile_read(struct reader *reader);

int contention_read(struct reader *reader);
int counts_read(struct reader *reader);
int folded_read(struct reader *reader);
int heap_read(struct reader *reader);
int legacy_read(struct reader *reader);
int mzfg_read(struct reader *reader);
int pprof_read(struct reader *reader);
int symbolized_read(struct reader *reader);

/* Whether the line opens a file for counts_read(). */
bool is_counts_header(struct span line);

/* Stores "Bad FORMAT profile at line (or byte) N: cause." and yields -EINVAL. */
_printf_(2, 3) void reader_complain(const struct reader *reader, const char *format, ...);
#define reader_fail(reader, ...) (reader_complain(reader, __VA_ARGS__), -EINVAL)

/* A few bytes of input can stand for much memory, or for much work in whoever takes the profile.
 * Readers count both here, as bytes. -EFBIG past the allowance; -ENOMEM if the profile has failed.
 */
int reader_spend(struct reader *reader, size_t bytes);

/* Adds a frame to the stack in hand. The sample then takes that stack, which must be leaf first. */
int reader_push(struct reader *reader, uint32_t location);
void reader_reverse(struct reader *reader);
int reader_add_sample(struct reader *reader, const struct label *labels, size_t label_count,
                      const int64_t *values);

/* The next line that is not blank, without the spaces around it; false at the end. */
bool reader_line(struct reader *reader, struct span *line);

/* The whole text as a decimal, perhaps with a sign, a fraction or an exponent. */
bool span_to_decimal(struct span text, double *value);

/* The same, rounded. What that leaves over goes to the next weight, so that totals hold. */
bool reader_weight(struct reader *reader, struct span text, int64_t *weight);

/* For a value that is not negative. */
int64_t round_saturated(double value);

static inline size_t span_size(struct span span) {
    return span.end - span.start;
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/* For "%.*s": the start of a span, short enough for a message. */
#define SPAN_QUOTE(span) (int)MIN(span_size(span), 60), (span).start

struct span span_trim(struct span span);

/* These skip blanks, then move past the text or number if it comes next. Hexadecimal numbers may
 * have their 0x. */
bool span_take(struct span *span, const char *text);
bool span_take_number(struct span *span, unsigned base, uint64_t *value);

/* What comes before the next blank, which span moves past. */
struct span span_take_word(struct span *span);
