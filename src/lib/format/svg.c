/* A flame graph as one SVG file. assets/svg holds its frame, its style, and its script. */
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "lib/format/assets.h"
#include "lib/format/flame.h"
#include "lib/format/flatten.h"
#include "lib/format/writer.h"
#include "lib/profile/python_file.h"

#define LEAST_SHARE_WITH_TEXT 0.02
#define COMMENT_LIMIT 32

/* In pixels. */
#define HEADING_HEIGHT 36
#define LINE_HEIGHT 16
#define ROW_HEIGHT 18

/* A deeper graph hangs from the top, or its first screen would show only its thinnest tips. */
#define DEEPEST_FLAME 40

static bool is_marker(const char *name) {
    for (enum marker marker = 0; marker < MARKER_COUNT; marker++)
        if (streq(name, marker_name(marker)))
            return true;
    return false;
}

static unsigned rgb(unsigned red, unsigned green, unsigned blue) {
    return red << 16 | green << 8 | blue;
}

/* Cool, unlike native code: green for the program's own, grey-blue for the standard library, and a
 * colour for each installed package. The shade, up to 15, tells neighbours apart. */
static unsigned python_color(const char *path, unsigned shade) {
    static const unsigned packages[] = {0x78b4ee, 0xb49cee, 0x64cdd2, 0xd2a0dc,
                                        0x96a0ee, 0xa0d2ee, 0xc8cd78, 0xe6a0be};
    struct python_file file = python_file_of(path);
    unsigned base = file.origin == PYTHON_OWN ? 0x82d26e : 0xa5b4c8;
    if (file.origin == PYTHON_INSTALLED)
        base = packages[hash_bytes(0, file.module, file.package_size) % ELEMENTSOF(packages)];
    return base + rgb(shade, shade, shade);
}

/* In a difference, red for more and blue for less. Otherwise the same for a name, and warm for
 * native code. */
static unsigned box_color(const struct flame *flame, const struct flame_box *box) {
    if (flame->is_difference && box->width > 0) {
        unsigned fade = (unsigned)(110 * MIN(fabs(box->value) / box->width, 1));
        return box->value > 0 ? rgb(235 + fade / 8, 235 - fade, 235 - fade)
                              : rgb(235 - fade, 235 - fade * 2 / 3, 235 + fade / 8);
    }
    if (box->depth == 0 || is_marker(box->name))
        return rgb(214, 218, 225);
    uint64_t hash = hash_bytes(0, box->name, strlen(box->name));
    if (box->file[0])
        return python_color(box->file, hash % 16);
    return rgb(250, 145 + hash % 70, 95 + (hash >> 8) % 40);
}

static void append_box(struct buffer *out, const struct flame *flame, const struct flame_box *box,
                       const char *unit, size_t top) {
    double whole = flame->boxes[0].width, share = box->width / whole;
    size_t row = flame->depth > DEEPEST_FLAME ? box->depth : flame->depth - box->depth;
    buffer_printf(out, "<svg x=\"%.5f%%\" y=\"%zu\" width=\"%.5f%%\" height=\"%d\"><title>",
                  100 * box->start / whole, top + row * ROW_HEIGHT, 100 * share, ROW_HEIGHT);
    text_append_markup(out, box->name);
    buffer_puts(out, flame->is_difference && box->value > 0 ? " (+" : " (");
    buffer_puts(out, text_amount(box->value, unit, 0).text);
    buffer_printf(out, ", %.2f%%)</title><rect width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/>",
                  100 * share, box_color(flame, box));
    buffer_puts(out, "<text x=\"4\" y=\"13\">");
    if (share >= LEAST_SHARE_WITH_TEXT)
        text_append_markup(out, box->name);
    buffer_puts(out, "</text></svg>\n");
}

/* Warnings come first, so that the limit does not cut them. Returns the y of the next line. */
static size_t append_comments(struct buffer *out, const struct profile *profile) {
    size_t lines = 0;
    for (int warnings = 1; warnings >= 0; warnings--)
        for (size_t i = 0; i < profile->comment_count && lines < COMMENT_LIMIT; i++) {
            const char *comment = profile_text(profile, profile->comments[i]);
            if ((startswith(comment, COMMENT_WARNING) != NULL) != warnings)
                continue;
            buffer_printf(out, "<text class=\"%s\" x=\"1%%\" y=\"%zu\">",
                          warnings ? "warning" : "comment", HEADING_HEIGHT + ++lines * LINE_HEIGHT);
            text_append_markup(out, comment);
            buffer_puts(out, "</text>\n");
        }
    return HEADING_HEIGHT + (lines + 1) * LINE_HEIGHT;
}

static void append_title(struct buffer *out, const struct profile *profile,
                         const struct profile *flat, const struct flame *flame) {
    if (profile->mapping_count > 0 && profile->mappings[0].path != 0)
        buffer_printf(out, "%s: ", basename(profile_text(profile, profile->mappings[0].path)));
    buffer_printf(out, "%s, ", profile_text(flat, flat->types[0].type));
    if (flame->boxes[0].width == 0)
        buffer_puts(out, "no samples");
    else
        buffer_puts(
            out,
            text_amount(flame->boxes[0].value, profile_text(flat, flat->types[0].unit), 0).text);
    if (profile->duration_ns > 0) {
        buffer_puts(out, " in ");
        buffer_puts(out, text_amount((double)profile->duration_ns, "nanoseconds", 0).text);
    }
    if (flame->is_difference)
        buffer_puts(out, " (a difference: red is more, blue is less)");
}

int svg_write(const struct profile *profile, struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *flat = NULL;
    _cleanup_(flame_done) struct flame flame = {0};
    int r = profile_flatten(profile, (struct flatten_options){.python = PYTHON_BY_FILE}, &flat);
    if (r < 0)
        return r;
    r = flame_init(&flame, flat);
    if (r < 0)
        return r;

    _cleanup_(buffer_done) struct buffer title = {0};
    _cleanup_(buffer_done) struct buffer comments = {0};
    _cleanup_(buffer_done) struct buffer frames = {0};
    append_title(&title, profile, flat, &flame);
    size_t details = append_comments(&comments, profile), top = details + LINE_HEIGHT / 2;
    if (buffer_status(&title) < 0 || buffer_status(&comments) < 0)
        return -ENOMEM;
    for (size_t i = 0; flame.boxes[0].width > 0 && i < flame.box_count; i++) {
        append_box(&frames, &flame, &flame.boxes[i], profile_text(flat, flat->types[0].unit), top);
        r = output_status(&frames, error);
        if (r < 0)
            return r;
    }

    char details_y[24], height[24];
    snprintf(details_y, sizeof details_y, "%zu", details);
    snprintf(height, sizeof height, "%zu", top + (flame.depth + 2) * ROW_HEIGHT);
    const struct template_field fields[] = {
        {"title", title.data},
        {"comments", comments.data},
        {"frames", frames.data},
        {"incomplete", flame.is_incomplete ? "yes" : NULL},
        {"details_y", details_y},
        {"height", height},
        {0},
    };
    r = template_fill("graph.svg", fields, out);
    return r < 0 ? r : output_status(out, error);
}
