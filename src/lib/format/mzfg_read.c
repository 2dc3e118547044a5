/* Reads mzfg. A line's section is told by its shape, so stray blank lines do no harm. */
#include <math.h>

#include "base/array.h"
#include "base/clock.h"
#include "lib/format/address_space.h"
#include "lib/format/mzfg.h"
#include "lib/format/reader.h"

#define INLINE_LIMIT 4096

struct header {
    struct span type, unit;
    bool in_bytes;
    double hz;
};

/* The locations that have names, by the address that the file gives them. */
struct symbols {
    struct symbol {
        uint64_t address;
        uint32_t location;
    } * entries;
    size_t count, capacity;
    struct hash_index index;

    struct buffer name;
    struct line *lines;
    size_t line_capacity;
};

static void symbols_done(struct symbols *symbols) {
    free(symbols->entries);
    hash_index_done(&symbols->index);
    buffer_done(&symbols->name);
    free(symbols->lines);
}

static bool span_equals(struct span span, const char *text) {
    return span_take(&span, text) && span_size(span) == 0;
}

static double parse_positive(struct span text) {
    char copy[32] = "";
    memcpy(copy, text.start, MIN(span_size(text), sizeof copy - 1));
    return mzfg_positive(copy);
}

static int read_header_line(struct reader *reader, struct span line, struct header *header) {
    struct span value = line;
    if (!memchr(line.start, ':', span_size(line)))
        return reader_fail(reader, "\"%.*s\" is neither \"key: value\" nor a stack",
                           SPAN_QUOTE(line));
    if (span_take(&value, MZFG_VERSION ":")) {
        if (!span_equals(value, "1"))
            return reader_fail(reader, "its version is \"%.*s\", and only 1 is known",
                               SPAN_QUOTE(span_trim(value)));
    } else if (span_take(&value, MZFG_BYTES ":")) {
        header->in_bytes = !span_equals(value, "0");
    } else if (span_take(&value, MZFG_TYPE ":")) {
        const char *slash = memrchr(value.start, '/', span_size(value));
        header->type = span_trim((struct span){value.start, slash ? slash : value.end});
        header->unit = (struct span){slash ? slash + 1 : value.end, value.end};
    } else {
        if (span_take(&value, MZFG_HZ ":"))
            header->hz = parse_positive(value);
        else if (span_take(&value, MZFG_SECONDS ":"))
            reader->profile->duration_ns = llround(parse_positive(value) * NS_PER_S);
        else if (span_take(&value, MZFG_COMMENT ":"))
            line = span_trim(value);
        profile_comment(reader->profile, "%.*s", (int)span_size(line), line.start);
    }
    return reader_spend(reader, 0);
}

/* With a frequency, the weights are samples, and a second type gives their time. */
static void set_types(struct profile *profile, const struct header *header) {
    const char *type = "samples", *unit = "count";
    if (header->in_bytes) {
        type = "inuse_space";
        unit = "bytes";
    } else if (header->hz > 0) {
        type = "cpu";
        unit = "nanoseconds";
    }
    if (header->type.start) {
        type = profile_text(
            profile, profile_string_sized(profile, header->type.start, span_size(header->type)));
        unit = profile_text(
            profile, profile_string_sized(profile, header->unit.start, span_size(header->unit)));
    }
    if (header->hz > 0 && streq(unit, "nanoseconds")) {
        profile_add_type(profile, "samples", "count");
        profile_set_period(profile, type, unit, mzfg_period(header->hz));
    }
    profile_add_type(profile, type, unit);
}

/* Whether the line is "0xADDRESS names", and not a stack; then it moves to the names. */
static bool take_symbol_address(struct span *line, uint64_t *address) {
    struct span rest = *line;
    if (!span_take(&rest, "0x") || !span_take_number(&rest, 16, address) || span_take(&rest, ";"))
        return false;
    *line = rest;
    return true;
}

/* Moves past one name and its semicolon. False if there is no semicolon. */
static bool take_name(struct span *line, struct buffer *name) {
    buffer_truncate(name, 0);
    for (; line->start < line->end; line->start++) {
        if (*line->start == ';') {
            line->start++;
            return true;
        }
        if (*line->start == '\\' && span_size(*line) > 1)
            line->start++;
        buffer_putc(name, *line->start);
    }
    return false;
}

static uint32_t find_symbol(const struct symbols *symbols, uint64_t address) {
    size_t cursor = 0;
    uint64_t hash = hash_mix(0, address);
    for (uint32_t i; (i = hash_index_next(&symbols->index, hash, &cursor)) != HASH_NONE;)
        if (symbols->entries[i].address == address)
            return symbols->entries[i].location;
    return PROFILE_NONE;
}

static int read_symbol(struct reader *reader, struct symbols *symbols, uint64_t address,
                       struct span names) {
    struct profile *profile = reader->profile;
    size_t count = 0;
    for (; span_size(names) > 0; count++) {
        if (!take_name(&names, &symbols->name))
            return reader_fail(reader,
                               "the name \"%.60s\" does not end in a semicolon (is the "
                               "file cut short?)",
                               buffer_text(&symbols->name));
        if (count == INLINE_LIMIT)
            return reader_fail(reader, "an address has more than the limit of %d names",
                               INLINE_LIMIT);
        if (buffer_status(&symbols->name) < 0 ||
            ARRAY_RESERVE(symbols->lines, symbols->line_capacity, count + 1) < 0)
            return -ENOMEM;
        struct function function = {profile_string(profile, buffer_text(&symbols->name))};
        symbols->lines[count] = (struct line){profile_function(profile, &function)};
    }
    if (count == 0)
        return reader_fail(reader, "an address has no names (is the file cut short?)");
    if (find_symbol(symbols, address) != PROFILE_NONE)
        return 0;

    for (size_t i = 0; i < count / 2; i++) {
        struct line outer = symbols->lines[i];
        symbols->lines[i] = symbols->lines[count - 1 - i];
        symbols->lines[count - 1 - i] = outer;
    }
    if (ARRAY_RESERVE(symbols->entries, symbols->capacity, symbols->count + 1) < 0 ||
        hash_index_add(&symbols->index, hash_mix(0, address), symbols->count) < 0)
        return -ENOMEM;
    symbols->entries[symbols->count++] = (struct symbol){
        address, profile_location(profile, PROFILE_NONE, is_made_up_address(address) ? 0 : address,
                                  symbols->lines, count)};
    return reader_spend(reader, ENTRY_COST / 2 + count * sizeof *symbols->lines);
}

static int read_stack(struct reader *reader, const struct symbols *symbols, struct span line) {
    struct profile *profile = reader->profile;
    for (uint64_t address; span_take(&line, "0x");) {
        if (!span_take_number(&line, 16, &address) || !span_take(&line, ";"))
            return reader_fail(reader, "each address of a stack must be hexadecimal and end in a "
                                       "semicolon (is the file cut short?)");
        uint32_t location = find_symbol(symbols, address);
        if (location == PROFILE_NONE)
            location = profile_location(profile, PROFILE_NONE, address, NULL, 0);
        int r = reader_push(reader, location);
        if (r < 0)
            return r;
    }
    reader_reverse(reader);

    int64_t values[2];
    struct span weight = span_take_word(&line);
    if (!reader_weight(reader, weight, &values[0]) || weight.start[0] == '-')
        return reader_fail(reader, "the stack's weight, \"%.*s\", is not an unsigned number",
                           SPAN_QUOTE(weight));
    if (__builtin_mul_overflow(values[0], profile->period, &values[1]))
        return reader_fail(reader, "a count of %.*s samples is too large", SPAN_QUOTE(weight));
    line = span_trim(line);
    struct label thread = {.text = profile_string_sized(profile, line.start, span_size(line))};
    if (thread.text != 0)
        thread.key = profile_string(profile, "thread");
    return reader_add_sample(reader, &thread, thread.text != 0, values);
}

int mzfg_read(struct reader *reader) {
    _cleanup_(symbols_done) struct symbols symbols = {0};
    struct header header = {0};
    struct span line, body = reader->input;
    size_t body_line = 0;
    uint64_t address;
    int r = 0;
    reader->format = "mzfg";
    while (r == 0 && reader_line(reader, &line) && (*line.start < '0' || *line.start > '9')) {
        r = read_header_line(reader, line, &header);
        body = reader->input;
        body_line = reader->line;
    }
    set_types(reader->profile, &header);

    /* The symbols first, although they come last, so that locations have their names at once. */
    for (int pass = 0; pass < 2; pass++) {
        reader->input = body;
        reader->line = body_line;
        while (r == 0 && reader_line(reader, &line)) {
            bool is_symbol = take_symbol_address(&line, &address);
            if (is_symbol && pass == 0)
                r = read_symbol(reader, &symbols, address, line);
            else if (!is_symbol && pass == 1)
                r = read_stack(reader, &symbols, line);
        }
    }
    return r;
}
