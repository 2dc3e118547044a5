/* The viewer as one page that needs nothing else. It holds the profile as pprof, so no name is
 * ever markup and saving loses nothing, and a table for those who run no scripts. */
#include "base/text.h"
#include "lib/format/assets.h"
#include "lib/format/writer.h"
#include "lib/profile/view.h"

#define TABLE_ROWS 100

static void append_base64(struct buffer *out, const uint8_t *bytes, size_t size) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < size; i += 3) {
        size_t count = MIN(size - i, 3);
        uint32_t bits = 0;
        for (size_t j = 0; j < count; j++)
            bits |= (uint32_t)bytes[i + j] << (16 - 8 * j);

        char group[4] = {'=', '=', '=', '='};
        for (size_t j = 0; j <= count; j++)
            group[j] = digits[bits >> (18 - 6 * j) & 0x3f];
        buffer_append(out, group, sizeof group);
    }
}

/* Line by line, as markup takes no control characters. */
static int write_table(const struct profile *profile, struct error *error, struct buffer *markup) {
    _cleanup_(buffer_done) struct buffer table = {0};
    _cleanup_(profile_freep) struct profile *mixed = NULL;
    int r = profile_view(profile, VIEW_MIXED, &mixed)
                ?: top_write_rows(mixed ?: profile, TABLE_ROWS, error, &table);
    if (r < 0)
        return r;
    for (char *rest = table.data; rest && *rest;) {
        text_append_markup(markup, strsep(&rest, "\n"));
        buffer_putc(markup, '\n');
    }
    return buffer_status(markup);
}

int html_write(const struct profile *profile, struct error *error, struct buffer *out) {
    _cleanup_(buffer_done) struct buffer pprof = {0};
    _cleanup_(buffer_done) struct buffer encoded = {0};
    _cleanup_(buffer_done) struct buffer table = {0};
    if (profile) {
        int r = pprof_write(profile, error, &pprof);
        if (r == 0)
            r = write_table(profile, error, &table);
        if (r < 0)
            return r;
        append_base64(&encoded, (const uint8_t *)pprof.data, pprof.size);
        if (buffer_status(&encoded) < 0)
            return -ENOMEM;
    }

    const struct template_field fields[] = {
        {"policy", html_policy}, {"profile", encoded.data}, {"table", table.data}, {0}};
    int r = template_fill("viewer.html", fields, out);
    return r < 0 ? r : output_status(out, error);
}
