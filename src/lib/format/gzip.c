#include "lib/format/gzip.h"

#include "base/text.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define STEP (64 * KIB)

bool is_gzip(const void *data, size_t size) {
    return size >= 2 && memcmp(data, "\x1f\x8b", 2) == 0;
}

/* One call of deflate() or inflate(), into the end of the buffer. */
static int pump(z_stream *stream, int (*process)(z_stream *, int), int flush, struct buffer *out) {
    stream->next_out = (Bytef *)buffer_reserve(out, STEP);
    stream->avail_out = STEP;
    if (!stream->next_out)
        return Z_MEM_ERROR;
    int status = process(stream, flush);
    buffer_commit(out, STEP - stream->avail_out);
    return status;
}

int gzip_deflate(const void *data, size_t size, struct buffer *out) {
    _cleanup_(deflateEnd) z_stream stream = {.next_in = data, .avail_in = size};
    /* The time is the profiled program's, and higher levels gain little on varints. */
    int status = deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                              Z_DEFAULT_STRATEGY);
    while (status == Z_OK)
        status = pump(&stream, deflate, Z_FINISH, out);
    return status == Z_STREAM_END ? 0 : -ENOMEM;
}

int gzip_inflate(const void *data, size_t size, size_t limit, struct error *error,
                 struct buffer *out) {
    _cleanup_(inflateEnd) z_stream stream = {.next_in = data, .avail_in = size};
    int status = inflateInit2(&stream, GZIP_WINDOW_BITS);
    while (status == Z_OK && out->size <= limit) {
        status = pump(&stream, inflate, Z_NO_FLUSH, out);
        if (status == Z_STREAM_END && is_gzip(stream.next_in, stream.avail_in))
            status = inflateReset(&stream);
    }
    if (out->size > limit)
        return error_set(error, -EFBIG, "The profile inflates to more than the limit of %s.",
                         text_bytes(limit, AMOUNT_WHOLE).text);
    if (status == Z_STREAM_END)
        return 0;
    if (status == Z_MEM_ERROR)
        return -ENOMEM;
    if (status == Z_BUF_ERROR)
        return error_set(error, -EINVAL,
                         "The gzip data is cut short at byte %zu. Fetch or copy the file again.",
                         size);
    return error_set(error, -EINVAL,
                     "The gzip data is damaged at byte %zu (%s). Fetch or copy the file again.",
                     size - stream.avail_in, stream.msg ? stream.msg : "unknown cause");
}
