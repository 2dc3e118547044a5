/* Feeds one reader (READER), or format_read(), and takes what it accepts through every writer. */
#include "fuzz.h"
#include "lib/format/reader.h"
#include "lib/profile/combine.h"

static int read_input(const uint8_t *data, size_t size, struct error *error, struct profile **out) {
#ifdef READER
    const char *text = (const char *)data;
    *out = profile_new();
    struct reader reader = {
        .profile = *out,
        .error = error,
        .input = {text, text + size},
        .origin = text,
        .allowance = READER_ALLOWANCE,
    };
    int r = READER(&reader);
    free(reader.frames);
    return r;
#else
    return format_read(data, size, error, out);
#endif
}

static void write_and_read_back(const struct profile *profile, const char *name, bool readable) {
    _cleanup_(buffer_done) struct buffer bytes = {0};
    _cleanup_(profile_freep) struct profile *copy = NULL;
    struct error error = {0};
    const struct format *format;
    REQUIRE(format_by_name(name, &error, &format) == 0);
    if (format->write(profile, &error, &bytes) < 0) {
        REQUIRE(error.message[0]);
        return;
    }
    if (readable && format_read(bytes.data, bytes.size, &error, &copy) == -EINVAL) {
        fprintf(stderr, "%s: %s\n", name, error.message);
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    _cleanup_(profile_freep) struct profile *profile = NULL, *sum = profile_new(), *change = NULL;
    struct error error = {0};
    if (read_input(data, size, &error, &profile) < 0) {
        REQUIRE(error.message[0]);
        return 0;
    }
    static const char *const readable[] = {"pprof", "mzfg", "legacy", "jemalloc"};
    static const char *const others[] = {"folded", "top", "tree", "svg", "speedscope"};
    for (size_t i = 0; i < ELEMENTSOF(readable); i++)
        write_and_read_back(profile, readable[i], true);
    for (size_t i = 0; i < ELEMENTSOF(others); i++)
        write_and_read_back(profile, others[i], false);
    REQUIRE(profile_merge(sum, profile, &(struct merge_label){"pid", NULL, 1}, 1, &error) == 0);
    REQUIRE(profile_diff(profile, sum, &error, &change) == 0);
    return 0;
}
