/* The input is a chunked body, and then also the data of one. */
#include "base/buffer.h"
#include "core/server/chunks.h"
#include "fuzz.h"

struct outcome {
    struct chunks chunks;
    struct error error;
    struct buffer data;
};

static void outcome_done(struct outcome *outcome) {
    buffer_done(&outcome->data);
}

/* As if the body came in pieces of `step` bytes. */
static int decode(const void *body, size_t size, size_t step, struct outcome *out) {
    int r = 0;
    for (size_t at = 0; r == 0 && at < size; at += step) {
        size_t given = MIN(step, size - at), decoded = given;
        _cleanup_(freep) char *piece = malloc(given);
        REQUIRE(piece);
        memcpy(piece, (const char *)body + at, given);
        r = chunks_decode(&out->chunks, piece, &decoded, &out->error);
        REQUIRE(decoded <= given);
        buffer_append(&out->data, piece, decoded);
    }
    REQUIRE(r == 0 || (r == -EINVAL && out->error.message[0]));
    return r;
}

static bool holds(const struct buffer *buffer, const void *data, size_t size) {
    return buffer->size == size && memcmp(buffer_text(buffer), data, size) == 0;
}

static void check_pieces_do_not_matter(const uint8_t *body, size_t size, size_t step) {
    _cleanup_(outcome_done) struct outcome whole = {0}, pieces = {0};
    REQUIRE(decode(body, size, size, &whole) == decode(body, size, step, &pieces));
    REQUIRE(whole.chunks.part == pieces.chunks.part);
    REQUIRE(streq(whole.error.message, pieces.error.message));
    REQUIRE(holds(&whole.data, buffer_text(&pieces.data), pieces.data.size));
}

static void check_round_trip(const uint8_t *data, size_t size, size_t step) {
    _cleanup_(buffer_done) struct buffer body = {0};
    for (size_t at = 0, count; at < size; at += count) {
        count = MIN(data[at] + (size_t)16, size - at);
        buffer_printf(&body, "%zx%s\r\n", count, data[at] % 2 ? ";a=b" : "");
        buffer_append(&body, data + at, count);
        buffer_puts(&body, "\r\n");
    }
    buffer_puts(&body, "0\r\nName: value\r\n\r\n");
    _cleanup_(outcome_done) struct outcome outcome = {0};
    REQUIRE(decode(body.data, body.size, step, &outcome) == 0);
    REQUIRE(outcome.chunks.part == CHUNK_BODY_END && holds(&outcome.data, data, size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_pieces_do_not_matter(data, size, 1 + size % 7);
    check_round_trip(data, size, 1 + size % 61);
    return 0;
}
