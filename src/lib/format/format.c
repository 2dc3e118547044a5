#include "lib/format/format.h"

#include "base/number.h"
#include "lib/format/assets.h"
#include "lib/format/writer.h"
#include "settings/modes.h"

#define BINARY "application/octet-stream"
#define TEXT "text/plain; charset=utf-8"

/* The first is the default. */
static const struct format formats[] = {
    {"pprof", ".pb.gz", BINARY, NULL, true, pprof_write},
    {"svg", ".svg", "image/svg+xml", svg_policy, true, svg_write},
    {"html", ".html", "text/html; charset=utf-8", html_policy, true, html_write,
     .shows_times = true},
    {"folded", ".folded", TEXT, NULL, true, folded_write},
    {"mzfg", ".mzfg", TEXT, NULL, true, mzfg_write},
    {"top", ".txt", TEXT, NULL, true, top_write},
    {"legacy", ".legacy", BINARY, NULL, false, legacy_write},
    {"jemalloc", ".heap", BINARY, NULL, false, jemalloc_write},
    {"speedscope", ".speedscope.json", "application/json", NULL, true, speedscope_write,
     .shows_times = true},
    {"tree", ".tree", TEXT, NULL, true, tree_write},
};

int format_by_name(const char *name, struct error *error, const struct format **out) {
    for (size_t i = 0; i < ELEMENTSOF(formats); i++)
        if (streq(name, formats[i].name)) {
            *out = &formats[i];
            return 0;
        }
    _cleanup_(buffer_done) struct buffer names = {0};
    for (size_t i = 0; i < ELEMENTSOF(formats); i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", formats[i].name);
    return error_set(error, -EINVAL, "There is no format \"%.40s\". Use one of: %s.", name,
                     buffer_text(&names));
}

static bool has_ending(const char *path, const char *ending) {
    size_t size = strlen(path), ending_size = strlen(ending);
    return size >= ending_size && streq_nocase(path + size - ending_size, ending);
}

const struct format *format_by_path(const char *path) {
    static const char *const synonyms[][2] = {
        {".htm", ".html"}, {".collapsed", ".folded"}, {".top", ".txt"}};
    for (size_t i = 0; i < ELEMENTSOF(synonyms); i++)
        if (has_ending(path, synonyms[i][0]))
            path = synonyms[i][1];
    for (size_t i = 0; i < ELEMENTSOF(formats); i++)
        if (has_ending(path, formats[i].extension))
            return &formats[i];
    return &formats[0];
}

int format_check_mode(const struct format *format, int mode, struct error *error) {
    bool is_memory = mode_measures_memory(mode);
    if (format->write != (is_memory ? legacy_write : jemalloc_write))
        return 0;
    return error_set(error, -EINVAL, "the %s format (%s) holds only %s; use .pb.gz or .html%s",
                     format->name, format->extension, is_memory ? "time" : "heap profiles",
                     is_memory ? "" : ", or the mode heap");
}
