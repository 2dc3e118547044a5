/* DWARF's numbers and strings from a range of bytes. Safe anywhere.
 * A read past the end yields 0 and sets failed, so a parser reads freely and asks once. */
#pragma once

#include "base/macro.h"

struct reader {
    const uint8_t *at, *end;
    bool failed;
};

static inline bool reader_has_more(const struct reader *reader) {
    return reader->at < reader->end;
}

/* The bytes that it moved past, or NULL. */
static inline const uint8_t *read_bytes(struct reader *reader, uint64_t size) {
    if (unlikely(size > (uint64_t)(reader->end - reader->at))) {
        *reader = (struct reader){reader->end, reader->end, true};
        return NULL;
    }
    reader->at += size;
    return reader->at - size;
}

/* Of 1 to 8 bytes. */
static inline uint64_t read_fixed(struct reader *reader, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = read_bytes(reader, size <= sizeof value ? size : UINT64_MAX);
    if (bytes && size <= sizeof value)
        memcpy((char *)&value + (BYTE_ORDER == BIG_ENDIAN ? sizeof value - size : 0), bytes, size);
    return value;
}

static inline uint64_t read_leb128(struct reader *reader, bool is_signed) {
    uint64_t value = 0, byte;
    unsigned shift = 0;
    do {
        byte = read_fixed(reader, 1);
        if (shift < 64) {
            value |= (byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
}

static inline uint64_t read_unsigned(struct reader *reader) {
    return read_leb128(reader, false);
}

static inline const char *read_string(struct reader *reader) {
    size_t size = strnlen((const char *)reader->at, reader->end - reader->at);
    return (const char *)read_bytes(reader, size + 1) ?: "";
}

/* A reader of the next bytes alone. */
static inline struct reader read_part(struct reader *reader, uint64_t size) {
    const uint8_t *start = read_bytes(reader, size);
    return (struct reader){start ?: reader->at, reader->at, !start};
}

/* A table that opens with its length, whose form also tells the size of the offsets in it. */
static inline struct reader read_table(struct reader *reader, size_t *offset_size) {
    uint64_t size = read_fixed(reader, 4);
    *offset_size = size == UINT32_MAX ? 8 : 4;
    return read_part(reader, size == UINT32_MAX ? read_fixed(reader, 8) : size);
}
