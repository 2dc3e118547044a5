/* Names from programs and files, made safe to embed. Our threads.
 * Bytes that are not UTF-8 become U+FFFD in every form. */
#pragma once

#include "base/buffer.h"

/* Valid UTF-8, and otherwise as it is. */
void text_append_utf8(struct buffer *out, const char *text);

/* Valid UTF-8 on one line: control characters become U+FFFD too. */
void text_append_plain(struct buffer *out, const char *text);

/* For the content or a quoted attribute of an HTML or XML element. */
void text_append_markup(struct buffer *out, const char *text);

/* A JSON string with its quotes, which is also safe inside a script element or CDATA. */
void text_append_json(struct buffer *out, const char *text);

struct amount {
    char text[48];
};

/* Such as "1.50 MiB", with the gap before the unit, if that is pprof's "bytes" or "nanoseconds";
 * else the whole number. */
struct amount text_amount(double value, const char *unit, const char *gap);
