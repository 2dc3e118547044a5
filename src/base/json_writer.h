/* Compact JSON, appended to a buffer. It allocates nothing else. Our threads.
 *
 * Every value takes a key: its name in an object, or NULL in an array and at the top. The writer
 * adds the commas. As with any buffer, ask buffer_status() at the end. */
#pragma once

#include "base/buffer.h"

/* Start with {.out = &buffer}. */
struct json_writer {
    struct buffer *out;
    const char *outer_comma; /* between the outermost members, such as ",\n"; NULL for "," */
    unsigned depth;
    bool needs_comma;
};

void json_begin_object(struct json_writer *json, const char *key);
void json_end_object(struct json_writer *json);
void json_begin_array(struct json_writer *json, const char *key);
void json_end_array(struct json_writer *json);

/* null if the text is NULL. */
void json_write_text(struct json_writer *json, const char *key, const char *text);
void json_write_bool(struct json_writer *json, const char *key, bool value);
void json_write_number(struct json_writer *json, const char *key, uint64_t number);
void json_write_number_or_null(struct json_writer *json, const char *key, bool is_known,
                               uint64_t number);

/* As a string, for readers that take only strings, such as the labels of Prometheus. */
void json_write_quoted_number(struct json_writer *json, const char *key, int64_t number);

/* Nanoseconds as seconds, with three decimals. */
void json_write_seconds(struct json_writer *json, const char *key, int64_t ns);
