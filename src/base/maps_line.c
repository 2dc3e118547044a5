#include "base/maps_line.h"

#include "base/number.h"

struct text {
    const char *start, *end;
};

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static void skip_blanks(struct text *rest) {
    while (rest->start < rest->end && is_blank(*rest->start))
        rest->start++;
}

static bool take_literal(struct text *rest, const char *literal) {
    size_t size = strlen(literal);
    skip_blanks(rest);
    if ((size_t)(rest->end - rest->start) < size || memcmp(rest->start, literal, size) != 0)
        return false;
    rest->start += size;
    return true;
}

static bool take_hex(struct text *rest, uint64_t *value) {
    if (!take_literal(rest, "0x"))
        take_literal(rest, "0X");
    return scan_u64(&rest->start, rest->end, 16, value) == 0;
}

static struct text take_word(struct text *rest) {
    skip_blanks(rest);
    const char *start = rest->start;
    while (rest->start < rest->end && !is_blank(*rest->start))
        rest->start++;
    return (struct text){start, rest->start};
}

static bool has_letter(struct text word, char letter) {
    return memchr(word.start, letter, word.end - word.start) != NULL;
}

bool maps_line_parse(const char *text, size_t size, struct maps_line *line) {
    struct text rest = {text, text + size};
    *line = (struct maps_line){0};
    if (!take_hex(&rest, &line->start) || !take_literal(&rest, "-") || !take_hex(&rest, &line->end))
        return false;

    struct text permissions = take_word(&rest);
    line->readable = has_letter(permissions, 'r');
    line->writable = has_letter(permissions, 'w');
    line->executable = has_letter(permissions, 'x');
    line->shared = has_letter(permissions, 's');
    if (!take_hex(&rest, &line->offset))
        return false;

    take_word(&rest); /* the device */
    struct text inode = take_word(&rest);
    scan_u64(&inode.start, inode.end, 10, &line->inode);

    skip_blanks(&rest);
    line->path = rest.start;
    line->path_size = rest.end - rest.start;
    return true;
}
