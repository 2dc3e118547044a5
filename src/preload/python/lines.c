#include "preload/python/lines.h"

#define INSTRUCTION_SIZE 2

/* 3.10: the change of line that stands for none. */
#define NO_LINE (-128)

/* From 3.11: the kinds of entry. Those below the first stay on their line. */
enum {
    ENTRY_NEXT_LINE_0 = 10,
    ENTRY_NEXT_LINE_2 = 12,
    ENTRY_NO_COLUMNS = 13,
    ENTRY_LONG = 14,
};
#define ENTRY_START 0x80

/* 3.9: pairs of the bytes to the start of the next line, and the change of line there. */
static struct found_line by_starts(const uint8_t *table, size_t size, uint32_t line,
                                   size_t offset) {
    size_t at = 0;
    for (size_t start = 0; at + 2 <= size; at += 2) {
        start += table[at];
        if (start > offset)
            return (struct found_line){line, at + 2};
        line += (int8_t)table[at + 1];
    }
    return (struct found_line){line, at};
}

/* 3.10: pairs of the bytes that a range has, and its change of line. */
static struct found_line by_ranges(const uint8_t *table, size_t size, uint32_t line,
                                   size_t offset) {
    for (size_t at = 0, end = 0; at + 2 <= size; at += 2) {
        end += table[at];
        if ((int8_t)table[at + 1] != NO_LINE)
            line += (int8_t)table[at + 1];
        if (end > offset)
            return (struct found_line){line, at + 2};
    }
    return (struct found_line){0, size};
}

/* Six bits to a byte, lowest first. The lowest bit of all is the sign. */
static uint32_t signed_number(const uint8_t *bytes, size_t size) {
    uint32_t number = 0;
    for (size_t i = 0; i < size && 6 * i < 32; i++) {
        number |= (uint32_t)(bytes[i] & 0x3f) << 6 * i;
        if (!(bytes[i] & 0x40))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* From 3.11: entries of varying size, whose first byte has their kind and their instructions. */
static struct found_line by_locations(const uint8_t *table, size_t size, uint32_t line,
                                      size_t offset) {
    for (size_t at = 0, next, end = 0; at < size; at = next) {
        for (next = at + 1; next < size && !(table[next] & ENTRY_START);)
            next++;
        unsigned kind = table[at] >> 3 & 15;
        if (kind >= ENTRY_NEXT_LINE_0 && kind <= ENTRY_NEXT_LINE_2)
            line += kind - ENTRY_NEXT_LINE_0;
        else if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
            line += signed_number(table + at + 1, next - at - 1);
        end += (size_t)((table[at] & 7) + 1) * INSTRUCTION_SIZE;
        /* It is the first byte of the next entry that says where this one ends. */
        if (end > offset)
            return (struct found_line){line, MIN(next + 1, size)};
    }
    return (struct found_line){0, size};
}

struct found_line python_find_line(unsigned minor, const uint8_t *table, size_t size,
                                   uint32_t first_line, size_t offset) {
    if (minor == 9)
        return by_starts(table, size, first_line, offset);
    if (minor == 10)
        return by_ranges(table, size, first_line, offset);
    return by_locations(table, size, first_line, offset);
}
