/* Profiles from and to bytes, in every format. Our threads. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "lib/profile/profile.h"

#define FORMAT_INPUT_LIMIT (32 * MIB)
#define FORMAT_INFLATED_LIMIT (128 * MIB)
#define FORMAT_OUTPUT_LIMIT (256 * MIB)

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): there are only a dozen. */
struct format {
    const char *name;         /* as in format= */
    const char *extension;    /* with its dot */
    const char *content_type; /* application/octet-stream marks a download */
    const char *policy;       /* the Content-Security-Policy that it needs, or NULL */
    bool needs_names;         /* false if it holds addresses alone */

    /* Appends to out. -EINVAL if this kind of profile does not fit the format, -EFBIG past
     * FORMAT_OUTPUT_LIMIT. */
    int (*write)(const struct profile *profile, struct error *error, struct buffer *out);

    bool shows_times; /* it has a use for the moments of samples */
};

/* -EINVAL, listing the formats, for a name that is none of theirs. */
int format_by_name(const char *name, struct error *error, const struct format **out);

/* By the ending of a file's name; pprof for an ending that means nothing else. */
const struct format *format_by_path(const char *path);

/* -EINVAL, with the cause, if the format cannot hold what a mode of settings/modes.h records. */
int format_check_mode(const struct format *format, int mode, struct error *error);

/* Tells the format by content. -EFBIG past a limit, -EINVAL with cause and place for a bad file. */
int format_read(const void *data, size_t size, struct error *error, struct profile **out);

/* The same with the limits on size multiplied, by at most 16: not within somebody's program. */
int format_read_large(const void *data, size_t size, unsigned factor, struct error *error,
                      struct profile **out);

/* Gzipped pprof as the writer of that name makes it, and the gperftools heap text, with the header
 * "heap profile: n: b [n: b] @ heap_v2/N", that jeprof and the Perl pprof fetch. */
int pprof_write(const struct profile *profile, struct error *error, struct buffer *out);
int heap_text_write(const struct profile *profile, struct error *error, struct buffer *out);

/* That text with a line that names each frame, as Go's heap?debug=1 has. */
int named_heap_text_write(const struct profile *profile, struct error *error, struct buffer *out);

/* The `top` table, with its first row_limit functions. */
int top_write_rows(const struct profile *profile, size_t row_limit, struct error *error,
                   struct buffer *out);
