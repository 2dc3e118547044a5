#include "lib/format/address_space.h"

#include "base/array.h"
#include "lib/profile/copy.h"
#include "lib/profile/view.h"

#define PAGE UINT64_C(0x1000)

/* Moves keep an address's place within the largest page, and leave a gap after each mapping. */
#define MOVE_ALIGNMENT UINT64_C(0x200000)

static int compare_starts(const void *a, const void *b, void *context) {
    const struct mapping *mappings = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    if (mappings[left].start != mappings[right].start)
        return mappings[left].start < mappings[right].start ? -1 : 1;
    return left < right ? -1 : 1;
}

/* Of two mappings that overlap, the one that comes later in the profile moves. */
static int place_mappings(struct copier *copier) {
    copy_native_mappings(copier);
    struct mapping *mappings = copier->target->mappings;
    size_t count = copier->target->mapping_count;
    _cleanup_(freep) uint32_t *order = array_order(count, compare_starts, mappings);
    if (!order)
        return -ENOMEM;

    uint64_t next = MOVED_START;
    for (size_t i = 1, last = order[0]; i < count; i++) {
        if (mappings[order[i]].start >= mappings[last].limit) {
            last = order[i];
            continue;
        }
        struct mapping *moved = &mappings[MAX(last, order[i])];
        last = MIN(last, order[i]);
        uint64_t size = moved->limit - moved->start;
        moved->start = next + moved->start % MOVE_ALIGNMENT;
        moved->limit = moved->start + size;
        next = (moved->limit / MOVE_ALIGNMENT + 2) * MOVE_ALIGNMENT;
    }
    return 0;
}

static uint32_t place_marker(struct profile *target, const char *name) {
    struct mapping page = {.path = profile_string(target, name)};
    page.start = MADE_UP_START + 2 * PAGE * page.path;
    page.limit = page.start + PAGE;
    return profile_location(target, profile_mapping(target, &page), page.start + PAGE / 2, NULL, 0);
}

/* At the far end of the made-up addresses, in no mapping. */
static void place_python(struct copier *copier, uint32_t location) {
    const struct profile *source = copier->source;
    struct profile *target = copier->target;
    const struct line *line = location_lines(source, location);
    if (copier->locations[location] != PROFILE_NONE || source->locations[location].line_count == 0)
        return;
    struct function function = {
        profile_string(target, profile_text(source, function_name(source, line->function))), 0,
        profile_string(target, profile_text(source, source->functions[line->function].filename))};
    struct line copy = {profile_function(target, &function), line->line};
    copier->locations[location] =
        profile_location(target, PROFILE_NONE, MOVED_START - 2 - 2 * (uint64_t)location, &copy, 1);
}

static int place_location(struct copier *copier, uint32_t location, struct error *error) {
    const struct profile *source = copier->source;
    const struct location *entry = &source->locations[location];
    if (copier->locations[location] != PROFILE_NONE)
        return 0;
    /* 0 and 1 would read as the end of the samples, as would what becomes 0 when 1 is added. */
    if (entry->address > 1 && entry->address != UINT64_MAX) {
        copier->locations[location] = copy_location(copier, location);
        return profile_status(copier->target);
    }
    const char *name = FRAME_LOST;
    if (entry->line_count > 0)
        name =
            profile_text(source, function_name(source, location_lines(source, location)->function));
    if (name[0] != '[' || strnlen(name, NAME_MAX) == NAME_MAX)
        return error_set(error, -EINVAL,
                         "This format holds only addresses, and the frame \"%.100s\" has none. "
                         "Use pprof, folded or mzfg.",
                         name);
    copier->locations[location] = place_marker(copier->target, name);
    return profile_status(copier->target);
}

/* Python frames have no address, so they are left out of a stack that has others. */
static bool has_native_frame(const struct profile *profile, size_t sample) {
    for (size_t i = 0; i < profile->samples[sample].frame_count; i++)
        if (!location_is_python(profile, sample_frames(profile, sample)[i]))
            return true;
    return false;
}

static int place_sample(struct copier *copier, size_t sample, bool keeps_python,
                        struct error *error) {
    const struct profile *source = copier->source;
    for (size_t i = 0; i < source->type_count; i++)
        if (sample_values(source, sample)[i] < 0)
            return error_set(error, -EINVAL,
                             "This format cannot hold the negative values of a difference. Use "
                             "pprof, folded, top, svg or html.");
    size_t count = 0;
    bool skips_python = has_native_frame(source, sample);
    for (size_t i = 0; i < source->samples[sample].frame_count; i++) {
        uint32_t location = sample_frames(source, sample)[i];
        if (keeps_python && location_is_python(source, location))
            place_python(copier, location);
        else if (skips_python && location_is_python(source, location))
            continue;
        int r = place_location(copier, location, error);
        if (r < 0)
            return r;
        copier->frames[count++] = copier->locations[location];
    }
    if (count == 0)
        copier->frames[count++] = place_marker(copier->target, FRAME_LOST);
    profile_add_sample(copier->target, copier->frames, count, NULL, 0,
                       sample_values(source, sample));
    return profile_status(copier->target);
}

int address_space_place(const struct profile *profile, bool keeps_python, struct error *error,
                        struct profile **out) {
    _cleanup_(profile_freep) struct profile *placed = profile_new();
    _cleanup_(copier_done) struct copier copier = {0};
    if (!placed || copier_init(&copier, placed, profile, 0) < 0)
        return -ENOMEM;
    copy_header(&copier);
    if (place_mappings(&copier) < 0 || profile_status(placed) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < profile->sample_count; i++) {
        int r = place_sample(&copier, i, keeps_python, error);
        if (r < 0)
            return r;
    }
    *out = TAKE_PTR(placed);
    return 0;
}
