#include "base/text.h"

#include <stdio.h>

#define REPLACEMENT "\xef\xbf\xbd"

/* The size of the valid UTF-8 character that the text starts with, or 0. */
static size_t utf8_char_size(const char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;

    size_t size = 2;
    if (bytes[0] >= 0xf0)
        size = 4;
    else if (bytes[0] >= 0xe0)
        size = 3;
    uint32_t point = bytes[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    bool refused_by_xml = point == 0xfffe || point == 0xffff;
    return point < least[size] || point > 0x10ffff || surrogate || refused_by_xml ? 0 : size;
}

static bool is_control(char c) {
    return (uint8_t)c < 0x20 || c == 0x7f;
}

/* Copies the text in runs; control characters and those in special go through escape. */
static void append_escaped(struct buffer *out, const char *text, const char *special,
                           void (*escape)(struct buffer *, char)) {
    for (const char *run = text;;) {
        size_t size = utf8_char_size(text);
        if (size > 1 || (size == 1 && !is_control(*text) && !strchr(special, *text))) {
            text += size;
            continue;
        }
        buffer_append(out, run, text - run);
        if (*text == '\0')
            return;
        if (size == 0)
            buffer_puts(out, REPLACEMENT);
        else
            escape(out, *text);
        run = ++text;
    }
}

static void escape_markup(struct buffer *out, char c) {
    if (is_control(c))
        buffer_puts(out, REPLACEMENT);
    else if (c == '<')
        buffer_puts(out, "&lt;");
    else if (c == '>')
        buffer_puts(out, "&gt;");
    else if (c == '&')
        buffer_puts(out, "&amp;");
    else
        buffer_printf(out, "&#%d;", c);
}

static void escape_json(struct buffer *out, char c) {
    buffer_printf(out, c == '"' || c == '\\' ? "\\%c" : "\\u%04x", c);
}

void text_append_utf8(struct buffer *out, const char *text) {
    append_escaped(out, text, "", buffer_putc);
}

void text_append_escaped_path(struct buffer *out, const char *path) {
    for (size_t size; *path; path += MAX(size, 1)) {
        size = utf8_char_size(path);
        if (size > 0)
            buffer_append(out, path, size);
        else
            buffer_printf(out, "\\%03o", (uint8_t)*path);
    }
}

void text_append_unescaped_path(struct buffer *out, const char *text) {
    for (; *text; text++) {
        if (text[0] == '\\' && (text[1] == '2' || text[1] == '3') &&
            strspn(text + 2, "01234567") >= 2) {
            buffer_putc(out, (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0')));
            text += 3;
        } else {
            buffer_putc(out, *text);
        }
    }
}

bool text_append_character(struct buffer *out, uint64_t point) {
    static const uint8_t leads[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (point > 0x10ffff)
        return false;
    size_t size = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    char bytes[5] = {0};
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(leads[size] | point);
    if (utf8_char_size(bytes) != size || is_control(bytes[0]))
        return false;
    buffer_puts(out, bytes);
    return true;
}

void text_append_plain(struct buffer *out, const char *text) {
    append_escaped(out, text, "", escape_markup);
}

void text_append_markup(struct buffer *out, const char *text) {
    append_escaped(out, text, "<>&\"'", escape_markup);
}

void text_append_json(struct buffer *out, const char *text) {
    buffer_putc(out, '"');
    append_escaped(out, text, "<>&\"\\", escape_json);
    buffer_putc(out, '"');
}

/* Units, each `step` times the one before. */
struct scale {
    unsigned step;
    const char *units[6]; /* ends in NULL */
};

static const struct scale *choose_scale(const char *unit, unsigned style) {
    static const struct scale binary_bytes = {1024, {"B", "KiB", "MiB", "GiB", "TiB"}};
    static const struct scale si_bytes = {1000, {"B", "kB", "MB", "GB", "TB"}};
    static const struct scale times = {1000, {"ns", "us", "ms", "s"}};
    static const struct scale counts = {1000, {""}};
    if (streq(unit, "bytes"))
        return style & AMOUNT_SI ? &si_bytes : &binary_bytes;
    return streq(unit, "nanoseconds") ? &times : &counts;
}

struct amount text_amount(double value, const char *unit, unsigned style) {
    return text_amount_beside(value, value, unit, style);
}

struct amount text_amount_beside(double value, double largest, const char *unit, unsigned style) {
    const struct scale *scale = choose_scale(unit, style);
    bool whole = style & AMOUNT_WHOLE;
    size_t power = 0;
    while (MAX(largest, -largest) >= scale->step && scale->units[power + 1]) {
        if (whole && (int64_t)value % scale->step != 0)
            break;
        value /= scale->step;
        largest /= scale->step;
        power++;
    }
    const char *name = scale->units[power];
    int decimals = power > 0 && !whole ? 2 : 0;
    bool has_space = name[0] && !(style & AMOUNT_NO_SPACE);
    struct amount amount;
    snprintf(amount.text, sizeof amount.text, "%.*f%s%s", decimals, value, has_space ? " " : "",
             name);
    return amount;
}
