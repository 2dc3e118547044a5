#include "base/json_writer.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

static void begin_value(struct json_writer *json, const char *key) {
    if (json->needs_comma)
        buffer_puts(json->out, json->depth == 1 && json->outer_comma ? json->outer_comma : ",");
    if (key) {
        text_append_json(json->out, key);
        buffer_putc(json->out, ':');
    }
    json->needs_comma = true;
}

static void write_word(struct json_writer *json, const char *key, const char *word) {
    begin_value(json, key);
    buffer_puts(json->out, word);
}

static void open_bracket(struct json_writer *json, const char *key, const char *bracket) {
    write_word(json, key, bracket);
    json->depth++;
    json->needs_comma = false;
}

static void close_bracket(struct json_writer *json, const char *bracket) {
    buffer_puts(json->out, bracket);
    json->depth--;
    json->needs_comma = true;
}

void json_begin_object(struct json_writer *json, const char *key) {
    open_bracket(json, key, "{");
}

void json_end_object(struct json_writer *json) {
    close_bracket(json, "}");
}

void json_begin_array(struct json_writer *json, const char *key) {
    open_bracket(json, key, "[");
}

void json_end_array(struct json_writer *json) {
    close_bracket(json, "]");
}

void json_write_text(struct json_writer *json, const char *key, const char *text) {
    begin_value(json, key);
    if (text)
        text_append_json(json->out, text);
    else
        buffer_puts(json->out, "null");
}

void json_write_bool(struct json_writer *json, const char *key, bool value) {
    write_word(json, key, value ? "true" : "false");
}

void json_write_number(struct json_writer *json, const char *key, uint64_t number) {
    begin_value(json, key);
    buffer_printf(json->out, "%" PRIu64, number);
}

void json_write_number_or_null(struct json_writer *json, const char *key, bool is_known,
                               uint64_t number) {
    if (is_known)
        json_write_number(json, key, number);
    else
        write_word(json, key, "null");
}

void json_write_quoted_number(struct json_writer *json, const char *key, int64_t number) {
    begin_value(json, key);
    buffer_printf(json->out, "\"%" PRId64 "\"", number);
}

void json_write_seconds(struct json_writer *json, const char *key, int64_t ns) {
    begin_value(json, key);
    buffer_printf(json->out, "%.3f", (double)ns / NS_PER_S);
}
