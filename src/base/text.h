/* Names from programs and files, made safe to embed. Our threads.
 * Bytes that are not UTF-8 become U+FFFD, except in paths. */
#pragma once

#include "base/buffer.h"

/* Valid UTF-8, and otherwise as it is. */
void text_append_utf8(struct buffer *out, const char *text);

/* Valid UTF-8 from which the second function gets the path back: a byte that is not UTF-8 is
 * written in octal, as \351. */
void text_append_escaped_path(struct buffer *out, const char *path);
void text_append_unescaped_path(struct buffer *out, const char *text);

/* A Unicode code point, as UTF-8. False, with nothing appended, for a control character or none. */
bool text_append_character(struct buffer *out, uint64_t point);

/* Valid UTF-8 on one line: control characters become U+FFFD too. */
void text_append_plain(struct buffer *out, const char *text);

/* For the content or a quoted attribute of an HTML or XML element. */
void text_append_markup(struct buffer *out, const char *text);

/* A JSON string with its quotes, which is also safe inside a script element or CDATA. */
void text_append_json(struct buffer *out, const char *text);

struct amount {
    char text[48];
};

enum amount_style {
    AMOUNT_NO_SPACE = 1 << 0, /* "1.50MiB" */
    AMOUNT_SI = 1 << 1,       /* bytes in powers of 1000: "1.57 MB" */
    AMOUNT_WHOLE = 1 << 2,    /* for a limit; the largest unit that needs no fraction: "1536 KiB" */
};

/* Such as "1.50 MiB" or "20.00 ms", if the unit is pprof's "bytes" or "nanoseconds"; else the whole
 * number. style is 0, or a set of amount_style. */
struct amount text_amount(double value, const char *unit, unsigned style);

/* The same in the unit that suits `largest`, so that the amounts of a table can be compared. */
struct amount text_amount_beside(double value, double largest, const char *unit, unsigned style);

static inline struct amount text_bytes(size_t bytes, unsigned style) {
    return text_amount((double)bytes, "bytes", style);
}
