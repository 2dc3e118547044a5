#include "lib/format/maps.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/maps_line.h"
#include "lib/format/address_space.h"
#include "lib/format/writer.h"

int maps_write(const struct profile *profile, struct error *error, struct buffer *out) {
    int r = output_status(out, error);
    for (size_t i = 0; r == 0 && i < profile->mapping_count; i++) {
        const struct mapping *mapping = &profile->mappings[i];
        buffer_printf(out, "%08" PRIx64 "-%08" PRIx64 " r-xp %08" PRIx64 " 00:00 0 ",
                      mapping->start, mapping->limit, mapping->offset);
        for (const char *c = profile_text(profile, mapping->path); *c; c++)
            if (*c == '\n' || *c == '\r')
                buffer_printf(out, "\\%03o", *c); /* as the kernel does */
            else
                buffer_putc(out, *c);
        buffer_putc(out, '\n');
        r = output_status(out, error);
    }
    return r;
}

/* False for a mapping that holds no code, and for the other lines that producers put among these.
 */
static bool parse_mapping(struct profile *profile, struct span text, struct mapping *mapping) {
    struct maps_line line;
    if (!maps_line_parse(text.start, span_size(text), &line) || !line.executable)
        return false;
    uint32_t path = profile_string_sized(profile, line.path, MIN(line.path_size, PATH_MAX));
    *mapping = (struct mapping){line.start, line.end, line.offset, path};
    return true;
}

struct range {
    struct mapping mapping;
    uint32_t position; /* in the profile, unless it is a marker's page */
};

static int compare_ranges(const void *a, const void *b) {
    uint64_t left = ((const struct range *)a)->mapping.start;
    uint64_t right = ((const struct range *)b)->mapping.start;
    return (left > right) - (left < right);
}

static int compare_address(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = &((const struct range *)item)->mapping;
    return address < mapping->start ? -1 : address >= mapping->limit;
}

static void assign(struct profile *profile, uint32_t location, const struct range *range) {
    if (!is_made_up_address(range->mapping.start)) {
        profile->locations[location].mapping = range->position;
        return;
    }
    struct line line = {profile_function(profile, &(struct function){range->mapping.path})};
    profile->locations[location].address = 0;
    profile_set_lines(profile, location, &line, 1);
}

int maps_read(struct reader *reader) {
    struct profile *profile = reader->profile;
    _cleanup_(freep) struct range *ranges = NULL;
    size_t count = 0, capacity = 0;
    for (struct span line; reader_line(reader, &line);) {
        struct range range = {0};
        if (!parse_mapping(profile, line, &range.mapping))
            continue;
        if (!is_made_up_address(range.mapping.start))
            range.position = profile_mapping(profile, &range.mapping);
        int r = reader_spend(reader, sizeof range);
        if (r < 0)
            return r;
        if (ARRAY_RESERVE(ranges, capacity, count + 1) < 0)
            return -ENOMEM;
        ranges[count++] = range;
    }
    if (count == 0)
        return 0;

    qsort(ranges, count, sizeof *ranges, compare_ranges);
    int r = 0;
    for (size_t i = 0; r == 0 && i < profile->location_count; i++) {
        const struct range *range =
            bsearch(&profile->locations[i].address, ranges, count, sizeof *ranges, compare_address);
        if (!range)
            continue;
        assign(profile, i, range);
        r = reader_spend(reader, strlen(profile_text(profile, range->mapping.path)));
    }
    return r;
}
