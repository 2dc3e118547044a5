#include "lib/format/stack_text.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"

int stack_text_scan(struct reader *reader, struct span text, struct addresses *addresses) {
    addresses->count = 0;
    for (uint64_t address; span_take_number(&text, 16, &address);) {
        if (addresses->count == READER_DEPTH_LIMIT)
            return reader_fail(reader, "a stack is deeper than the limit of %d frames",
                               READER_DEPTH_LIMIT);
        if (ARRAY_RESERVE(addresses->items, addresses->capacity, addresses->count + 1) < 0)
            return -ENOMEM;
        addresses->items[addresses->count++] = address;
    }
    if (span_size(text) > 0)
        return reader_fail(reader, "\"%.*s\" is not an address", SPAN_QUOTE(span_trim(text)));
    return 0;
}

/* Cuts the text at the last `mark`, if all that follows is a number, which it returns. Else 0. */
static uint64_t cut_number(struct span *text, char mark, unsigned base) {
    const char *at = memrchr(text->start, mark, span_size(*text));
    struct span digits = {at ? at + 1 : text->end, text->end};
    uint64_t number;
    if (!at || !span_take_number(&digits, base, &number) || span_size(digits) > 0)
        return 0;
    text->end = at;
    return number;
}

/* The text is what follows the address. */
static uint32_t read_frame(struct profile *profile, uint64_t address, struct span text) {
    struct span name = span_trim(text), file = {text.end, text.end};
    if (span_size(name) == 0)
        return profile_location(profile, PROFILE_NONE, address, NULL, 0);
    const char *tab = memchr(name.start, '\t', span_size(name));
    if (tab) {
        file = span_trim((struct span){tab, text.end});
        name.end = tab;
    }
    if (memmem(name.start, span_size(name), "+0x", 3))
        cut_number(&name, '+', 16);
    uint64_t number = cut_number(&file, ':', 10);
    struct function function = {profile_string_sized(profile, name.start, span_size(name)), 0,
                                profile_string_sized(profile, file.start, span_size(file))};
    struct line line = {profile_function(profile, &function), (int64_t)MIN(number, INT32_MAX)};
    return profile_location(profile, PROFILE_NONE, address, &line, 1);
}

static int push_frame_lines(struct reader *reader) {
    struct reader ahead = *reader;
    int r = 0;
    for (struct span line; r == 0 && reader_line(&ahead, &line) && span_take(&line, "#");) {
        uint64_t address;
        if (span_take(&line, "0x") && span_take_number(&line, 16, &address))
            r = reader_push(reader, read_frame(reader->profile, address, line));
        else if (reader->frame_count > 0 || span_take(&line, "Warning:"))
            break;
        reader->input = ahead.input;
        reader->line = ahead.line;
    }
    return r;
}

int stack_text_push(struct reader *reader, const uint64_t *addresses, size_t count) {
    int r = push_frame_lines(reader);
    if (reader->frame_count > 0)
        return r;
    for (size_t i = 0; r == 0 && i < count; i++) {
        uint64_t call = addresses[i] - (addresses[i] > 0);
        r = reader_push(reader, profile_location(reader->profile, PROFILE_NONE, call, NULL, 0));
    }
    return r;
}

int stack_text_read(struct reader *reader, struct span text) {
    struct addresses addresses = {0};
    int r = stack_text_scan(reader, text, &addresses)
                ?: stack_text_push(reader, addresses.items, addresses.count);
    free(addresses.items);
    return r;
}

bool is_maps_heading(struct span line) {
    return span_take(&line, "MAPPED_LIBRARIES:") || span_take(&line, "--- Memory map:");
}

void stack_text_write_frames(const struct profile *profile, size_t sample, struct buffer *out) {
    for (size_t i = 0; i < profile->samples[sample].frame_count; i++) {
        uint32_t at = sample_frames(profile, sample)[i];
        const struct location *location = &profile->locations[at];
        if (location->line_count == 0)
            buffer_printf(out, "#\t0x%" PRIx64 "\n", location->address);
        for (size_t k = 0; k < location->line_count; k++) {
            const struct line *line = &location_lines(profile, at)[k];
            uint32_t file = profile->functions[line->function].filename;
            buffer_printf(out, "#\t0x%" PRIx64 "\t", location->address);
            const char *name = profile_text(profile, function_name(profile, line->function));
            text_append_plain(out, name);
            /* Readers take a last such part for the offset within the function. */
            if (strstr(name, "+0x"))
                buffer_puts(out, "+0x0");
            if (file) {
                buffer_putc(out, '\t');
                text_append_plain(out, profile_text(profile, file));
                buffer_printf(out, ":%" PRId64, line->line);
            }
            buffer_putc(out, '\n');
        }
    }
}
