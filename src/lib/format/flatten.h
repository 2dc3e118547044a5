/* A profile reduced to what the text formats show: names, and one value. Our threads. */
#pragma once

#include "lib/format/format.h"

/* What tells Python frames apart. Many functions share a name such as "<module>" or "run". */
enum python_detail {
    PYTHON_BY_NAME,
    PYTHON_BY_FILE,
    PYTHON_BY_LINE,
};

struct flatten_options {
    bool keep_threads;   /* keep the `thread` label, as a sample's only one */
    bool keep_addresses; /* keep locations whole and apart, with a name only where they had one */
    uint32_t *positions; /* if not NULL, gets the flat sample of each sample that has a value */
    enum python_detail python;
};

/* Samples that look the same become one, with the profile's default type as its only value. Each
 * has a frame. Unless addresses are kept, each inline frame becomes a location with one line, and
 * each name has one location, but for the files and lines of Python that are asked for. Names and
 * files are valid UTF-8 on one line. */
int profile_flatten(const struct profile *profile, struct flatten_options options,
                    struct profile **out);

/* The name of a location's line in such a profile. */
static inline const char *flat_name(const struct profile *flat, uint32_t location, size_t line) {
    return profile_text(flat, flat->functions[location_lines(flat, location)[line].function].name);
}

/* The file of a Python frame, if it was kept. Otherwise empty. */
static inline const char *flat_file(const struct profile *flat, uint32_t location) {
    return profile_text(flat, flat->functions[location_lines(flat, location)->function].filename);
}
