#include "core/server/chunks.h"

#include "base/number.h"

#define SIZE_DIGITS_MAX 16
#define SKIPPED_MAX MIB

#define BAD_SIZE "its size is not a hexadecimal number"
#define BAD_LINE_END "a line does not end in CR LF"

/* The functions that take a byte return what is wrong with it, or NULL. */

static const char *skip(struct chunks *chunks, unsigned char byte) {
    if ((byte < ' ' && byte != '\t') || byte == 0x7f)
        return "an extension or a trailer holds a control character";
    if (++chunks->skipped > SKIPPED_MAX)
        return "the extensions and trailers are over 1 MiB in all";
    return NULL;
}

static const char *take_after_size(struct chunks *chunks, unsigned char byte) {
    if (chunks->digits == 0 || (byte != ';' && byte != ' ' && byte != '\t'))
        return BAD_SIZE;
    chunks->part = byte == ';' ? CHUNK_EXTENSIONS : CHUNK_AFTER_SIZE;
    return skip(chunks, byte);
}

static const char *take_size(struct chunks *chunks, unsigned char byte) {
    const char *text = (const char *)&byte;
    uint64_t digit;
    if (scan_u64(&text, text + 1, 16, &digit) < 0)
        return take_after_size(chunks, byte);
    if (++chunks->digits > SIZE_DIGITS_MAX)
        return "its size has more than 16 digits";
    chunks->left = chunks->left * 16 + digit;
    return NULL;
}

static const char *end_line(struct chunks *chunks) {
    chunks->after_cr = false;
    switch (chunks->part) {
    case CHUNK_AFTER_DATA:
        chunks->part = CHUNK_SIZE_DIGITS;
        chunks->digits = 0;
        chunks->whole_count++;
        return NULL;
    case CHUNK_TRAILER_START:
        chunks->part = CHUNK_BODY_END;
        return NULL;
    case CHUNK_TRAILER:
        chunks->part = CHUNK_TRAILER_START;
        return NULL;
    default:
        chunks->part = chunks->left > 0 ? CHUNK_DATA : CHUNK_TRAILER_START;
        return chunks->digits > 0 ? NULL : BAD_SIZE;
    }
}

static const char *take_framing(struct chunks *chunks, unsigned char byte) {
    if (chunks->after_cr != (byte == '\n'))
        return BAD_LINE_END;
    if (chunks->after_cr)
        return end_line(chunks);
    if (byte == '\r') {
        chunks->after_cr = true;
        return NULL;
    }
    switch (chunks->part) {
    case CHUNK_SIZE_DIGITS:
        return take_size(chunks, byte);
    case CHUNK_AFTER_SIZE:
        return take_after_size(chunks, byte);
    case CHUNK_AFTER_DATA:
        return "its data does not end where its size says";
    case CHUNK_TRAILER_START:
        chunks->part = CHUNK_TRAILER;
        return skip(chunks, byte);
    default:
        return skip(chunks, byte);
    }
}

int chunks_decode(struct chunks *chunks, char *bytes, size_t *size, struct error *error) {
    size_t end = *size;
    *size = 0;
    for (size_t at = 0; at < end && chunks->part != CHUNK_BODY_END;) {
        if (chunks->part != CHUNK_DATA) {
            const char *fault = take_framing(chunks, bytes[at++]);
            if (fault)
                return error_set(error, -EINVAL, "chunk %zu of the body is malformed: %s",
                                 chunks->whole_count + 1, fault);
            continue;
        }
        size_t count = MIN(chunks->left, end - at);
        memmove(bytes + *size, bytes + at, count);
        *size += count;
        at += count;
        chunks->left -= count;
        if (chunks->left == 0)
            chunks->part = CHUNK_AFTER_DATA;
    }
    return 0;
}
