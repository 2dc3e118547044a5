#include "lib/format/reader.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/number.h"
#include "base/text.h"

void reader_complain(const struct reader *reader, const char *format, ...) {
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.message, sizeof cause.message, format, arguments);
    va_end(arguments);
    size_t place = reader->line > 0 ? reader->line : (size_t)(reader->input.start - reader->origin);
    error_format(reader->error, "Bad %s profile at %s %zu: %s.", reader->format,
                 reader->line > 0 ? "line" : "byte", place, cause.message);
}

int reader_spend(struct reader *reader, size_t bytes) {
    const struct profile *profile = reader->profile;
    size_t entries = profile->string_count + profile->mapping_count + profile->function_count +
                     profile->location_count + profile->sample_count + profile->comment_count;
    reader->spent += bytes;
    if (reader->spent + entries * ENTRY_COST <= reader->allowance)
        return profile_status(profile);
    reader_complain(reader, "its stacks and names expand to more than the limit of %s",
                    text_bytes(reader->allowance, AMOUNT_WHOLE).text);
    return -EFBIG;
}

int reader_push(struct reader *reader, uint32_t location) {
    if (location == PROFILE_NONE ||
        ARRAY_RESERVE(reader->frames, reader->frame_capacity, reader->frame_count + 1) < 0)
        return -ENOMEM;
    reader->frames[reader->frame_count++] = location;
    reader->depth += MAX(reader->profile->locations[location].line_count, 1);
    if (reader->depth > READER_DEPTH_LIMIT)
        return reader_fail(reader, "a stack is deeper than the limit of %d frames",
                           READER_DEPTH_LIMIT);
    return 0;
}

void reader_reverse(struct reader *reader) {
    for (size_t i = 0, j = reader->frame_count; i + 1 < j; i++, j--) {
        uint32_t frame = reader->frames[i];
        reader->frames[i] = reader->frames[j - 1];
        reader->frames[j - 1] = frame;
    }
}

int reader_add_sample(struct reader *reader, const struct label *labels, size_t label_count,
                      const int64_t *values) {
    reader->last_sample = profile_add_sample(reader->profile, reader->frames, reader->frame_count,
                                             labels, label_count, values);
    reader->spent += reader->depth * sizeof *reader->frames;
    reader->frame_count = reader->depth = 0;
    return reader_spend(reader, label_count * sizeof *labels +
                                    reader->profile->type_count * sizeof *values);
}

bool reader_line(struct reader *reader, struct span *line) {
    struct span *input = &reader->input;
    while (input->start < input->end) {
        const char *end = input->start;
        while (end < input->end && *end != '\n' && *end != '\r')
            end++;
        *line = span_trim((struct span){input->start, end});
        if (input->end - end >= 2 && end[0] == '\r' && end[1] == '\n')
            end++;
        input->start = end < input->end ? end + 1 : end;
        reader->line++;
        /* A byte order mark also turns up further in, where files were joined. */
        if (span_take(line, "\xef\xbb\xbf"))
            *line = span_trim(*line);
        if (span_size(*line) > 0)
            return true;
    }
    return false;
}

int64_t round_saturated(double value) {
    return value < 0x1p63 ? llround(value) : INT64_MAX;
}

static bool span_to_whole(struct span text, int64_t *value) {
    bool negative = span_take(&text, "-");
    uint64_t whole;
    if (!span_take_number(&text, 10, &whole) || span_size(text) > 0 || whole > INT64_MAX)
        return false;
    *value = negative ? -(int64_t)whole : (int64_t)whole;
    return true;
}

bool span_to_decimal(struct span text, double *value) {
    int64_t whole;
    if (span_to_whole(text, &whole)) {
        *value = (double)whole;
        return true;
    }
    char copy[64] = "", *end;
    size_t size = span_size(text);
    if (size == 0 || size >= sizeof copy)
        return false;
    memcpy(copy, text.start, size);
    *value = strtod(copy, &end);
    return strspn(copy, "0123456789.eE+-") == size && *end == '\0' && fabs(*value) < 0x1p63;
}

bool reader_weight(struct reader *reader, struct span text, int64_t *weight) {
    /* Whole numbers stay exact beyond the 53 bits of a double. */
    if (span_to_whole(text, weight))
        return true;
    double value;
    if (!span_to_decimal(text, &value))
        return false;
    value += reader->carry;
    *weight = llround(value);
    reader->carry = (value - (double)*weight) * (1 - 0x1p-40); /* a half must not round again */
    return true;
}

static void skip_blanks(struct span *span) {
    while (span->start < span->end && is_blank(*span->start))
        span->start++;
}

struct span span_trim(struct span span) {
    skip_blanks(&span);
    while (span.start < span.end && is_blank(span.end[-1]))
        span.end--;
    return span;
}

bool span_take(struct span *span, const char *text) {
    size_t size = strlen(text);
    skip_blanks(span);
    if (span_size(*span) < size || memcmp(span->start, text, size) != 0)
        return false;
    span->start += size;
    return true;
}

bool span_take_number(struct span *span, unsigned base, uint64_t *value) {
    struct span rest = *span;
    skip_blanks(&rest);
    if (base == 16 && !span_take(&rest, "0x"))
        span_take(&rest, "0X");
    if (scan_u64(&rest.start, rest.end, base, value) < 0)
        return false;
    *span = rest;
    return true;
}

struct span span_take_word(struct span *span) {
    skip_blanks(span);
    const char *start = span->start;
    while (span->start < span->end && !is_blank(*span->start))
        span->start++;
    return (struct span){start, span->start};
}
