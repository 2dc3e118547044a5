/* Tells a profile's format by its content, and hands it to that format's reader. */
#include "base/text.h"
#include "lib/format/gzip.h"
#include "lib/format/strangers.h"

/* A pprof message opens with small tags and lengths, and holds a NUL for its empty string. */
static bool is_binary(struct span input) {
    for (size_t i = 0; i < MIN(span_size(input), 16); i++)
        if ((uint8_t)input.start[i] < ' ' && !strchr("\t\n\r", input.start[i]))
            return true;
    return memchr(input.start, '\0', span_size(input));
}

int bare_profile_read(struct reader *reader) {
    if (is_legacy(reader->input)) {
        reader->line = 0;
        return legacy_read(reader);
    }
    if (is_binary(reader->input))
        return refuse_other_binary(reader) ?: pprof_read(reader);

    struct reader ahead = *reader;
    struct span line;
    if (!reader_line(&ahead, &line))
        return error_set(reader->error, -EINVAL, "The profile is empty.");
    if (span_take(&line, "mz_fg_version:"))
        return mzfg_read(reader);
    if (span_take(&line, "heap_v2/") || span_take(&line, "heap profile:"))
        return heap_read(reader);
    if (span_take(&line, "--- contention") || span_take(&line, "--- mutex:"))
        return contention_read(reader);
    while (span_size(line) > 0 && line.start[0] == '#' && reader_line(&ahead, &line))
        continue;
    if (is_counts_header(line))
        return counts_read(reader);
    return refuse_other_text(reader) ?: folded_read(reader);
}

static int read_any(struct reader *reader) {
    struct reader ahead = *reader;
    struct span line;
    if (reader_line(&ahead, &line) && span_take(&line, "--- symbol"))
        return symbolized_read(reader);
    return refuse_by_signature(reader) ?: bare_profile_read(reader);
}

int format_read(const void *data, size_t size, struct error *error, struct profile **out) {
    return format_read_large(data, size, 1, error, out);
}

int format_read_large(const void *data, size_t size, unsigned factor, struct error *error,
                      struct profile **out) {
    if (size > factor * FORMAT_INPUT_LIMIT)
        return error_set(error, -EFBIG, "The profile is larger than the limit of %s.",
                         text_bytes(factor * FORMAT_INPUT_LIMIT, AMOUNT_WHOLE).text);
    _cleanup_(buffer_done) struct buffer inflated = {0};
    if (is_gzip(data, size)) {
        int r = gzip_inflate(data, size, factor * FORMAT_INFLATED_LIMIT, error, &inflated);
        if (r < 0)
            return r;
        data = inflated.data;
        size = inflated.size;
    }

    _cleanup_(profile_freep) struct profile *profile = profile_new();
    if (!profile)
        return -ENOMEM;
    const char *bytes = size > 0 ? data : "";
    struct reader reader = {
        .profile = profile,
        .error = error,
        .input = {bytes, bytes + size},
        .origin = bytes,
        .allowance = factor * READER_ALLOWANCE,
    };
    int r = read_any(&reader);
    free(reader.frames);
    if (profile_status(profile) < 0)
        return -ENOMEM;
    if (r < 0)
        return r;
    *out = TAKE_PTR(profile);
    return 0;
}
