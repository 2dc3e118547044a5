/* A profile reduced to what the text formats show: names, and one value. Our threads. */
#pragma once

#include "lib/format/format.h"

struct flatten_options {
    bool keep_threads;   /* keep the `thread` label, as a sample's only one */
    bool keep_addresses; /* keep locations whole and apart, with a name only where they had one */
    uint32_t *positions; /* if not NULL, gets the flat sample of each sample that has a value */
};

/* Samples that look the same become one, with the profile's default type as its only value. Each
 * has a frame. Unless addresses are kept, each inline frame becomes a location with one line, and
 * each name has one location. Names are valid UTF-8 on one line. */
int profile_flatten(const struct profile *profile, struct flatten_options options,
                    struct profile **out);

/* The name of a location's line in such a profile. */
static inline const char *flat_name(const struct profile *flat, uint32_t location, size_t line) {
    return profile_text(flat, flat->functions[location_lines(flat, location)[line].function].name);
}
