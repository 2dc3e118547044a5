/* Decodes a chunked body as it arrives, and skips its extensions and trailers. Any thread. */
#pragma once

#include "base/error.h"

enum chunk_part {
    CHUNK_SIZE_DIGITS,
    CHUNK_AFTER_SIZE,
    CHUNK_EXTENSIONS,
    CHUNK_DATA,
    CHUNK_AFTER_DATA,
    CHUNK_TRAILER_START,
    CHUNK_TRAILER,
    CHUNK_BODY_END,
};

/* Zeroed, it is at the start of a body. */
struct chunks {
    enum chunk_part part;
    bool after_cr;
    unsigned digits;    /* of the current chunk's size */
    uint64_t left;      /* of the current chunk's data */
    size_t whole_count; /* chunks before the current one */
    size_t skipped;     /* bytes of extensions and trailers */
};

/* Replaces the bytes with the data that they hold, and *size with its size. Ignores what follows
 * the body. Returns -EINVAL for a malformed body. */
int chunks_decode(struct chunks *chunks, char *bytes, size_t *size, struct error *error);

/* Whether the last chunk has come. Trailers may still follow. */
static inline bool chunks_data_is_whole(const struct chunks *chunks) {
    return chunks->part >= CHUNK_TRAILER_START;
}
