#include "lib/format/flatten.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"
#include "lib/profile/copy.h"
#include "lib/profile/view.h"

/* The copier's tables remember what each function and each whole location became. */
struct flattener {
    struct copier copier;
    struct flatten_options options;
    struct buffer name;
    uint32_t *frames;
    size_t frame_count, frame_capacity;
};

static void flattener_done(struct flattener *flattener) {
    copier_done(&flattener->copier);
    buffer_done(&flattener->name);
    free(flattener->frames);
}

static uint32_t take_text(struct flattener *flattener) {
    uint32_t text = profile_string(flattener->copier.target, buffer_text(&flattener->name));
    buffer_truncate(&flattener->name, 0);
    return text;
}

/* The module and the offset in its file, which hold from run to run; else the address. */
static uint32_t name_by_place(struct flattener *flattener, uint32_t location) {
    const struct profile *source = flattener->copier.source;
    const struct location *entry = &source->locations[location];
    uint64_t address = entry->address;
    if (entry->mapping != PROFILE_NONE && source->mappings[entry->mapping].path != 0) {
        const struct mapping *mapping = &source->mappings[entry->mapping];
        text_append_plain(&flattener->name, basename(profile_text(source, mapping->path)));
        buffer_putc(&flattener->name, '+');
        address += mapping->offset - mapping->start;
    }
    buffer_printf(&flattener->name, "0x%" PRIx64, address);
    return profile_function(flattener->copier.target, &(struct function){take_text(flattener)});
}

static uint32_t name_function(struct flattener *flattener, uint32_t function, bool keep_file) {
    struct copier *copier = &flattener->copier;
    if (copier->functions[function] == PROFILE_NONE) {
        const char *name = profile_text(copier->source, function_name(copier->source, function));
        text_append_plain(&flattener->name, name[0] ? name : "[unknown]");
        struct function flat = {take_text(flattener)};
        if (keep_file) {
            uint32_t file = copier->source->functions[function].filename;
            text_append_plain(&flattener->name, profile_text(copier->source, file));
            flat.filename = take_text(flattener);
        }
        copier->functions[function] = profile_function(copier->target, &flat);
    }
    return copier->functions[function];
}

static int push(struct flattener *flattener, uint32_t location) {
    if (ARRAY_RESERVE(flattener->frames, flattener->frame_capacity, flattener->frame_count + 1) < 0)
        return -ENOMEM;
    flattener->frames[flattener->frame_count++] = location;
    return 0;
}

static int push_location(struct flattener *flattener, uint32_t location) {
    struct copier *copier = &flattener->copier;
    if (copier->locations[location] != PROFILE_NONE)
        return push(flattener, copier->locations[location]);

    const struct location *entry = &copier->source->locations[location];
    bool whole = flattener->options.keep_addresses;
    size_t count = entry->line_count;
    enum python_detail detail =
        location_is_python(copier->source, location) ? flattener->options.python : PYTHON_BY_NAME;
    for (size_t i = 0; i < count; i++) {
        const struct line *line = &location_lines(copier->source, location)[i];
        copier->lines[i] =
            (struct line){name_function(flattener, line->function, detail != PYTHON_BY_NAME),
                          detail == PYTHON_BY_LINE ? line->line : 0};
    }
    if (count == 0 && !whole)
        copier->lines[count++] = (struct line){name_by_place(flattener, location)};

    if (whole || count == 1) {
        copier->locations[location] = profile_location(
            copier->target, PROFILE_NONE, whole ? entry->address : 0, copier->lines, count);
        return push(flattener, copier->locations[location]);
    }
    int r = 0;
    for (size_t i = 0; r == 0 && i < count; i++)
        r = push(flattener,
                 profile_location(copier->target, PROFILE_NONE, 0, &copier->lines[i], 1));
    return r;
}

static int flatten_sample(struct flattener *flattener, size_t sample, int64_t value) {
    struct copier *copier = &flattener->copier;
    const struct profile *source = copier->source;
    int r = 0;
    flattener->frame_count = 0;
    for (size_t i = 0; r == 0 && i < source->samples[sample].frame_count; i++)
        r = push_location(flattener, sample_frames(source, sample)[i]);
    if (r == 0 && flattener->frame_count == 0)
        r = push(flattener, profile_named_location(copier->target, FRAME_LOST));
    if (r < 0)
        return r;

    struct label thread = {0};
    for (size_t i = 0; flattener->options.keep_threads && i < source->samples[sample].label_count;
         i++) {
        const struct label *label = &sample_labels(source, sample)[i];
        if (streq(profile_text(source, label->key), "thread"))
            thread =
                (struct label){copy_string(copier, label->key), copy_string(copier, label->text)};
    }
    uint32_t added = profile_add_sample(copier->target, flattener->frames, flattener->frame_count,
                                        &thread, thread.text != 0, &value);
    if (flattener->options.positions)
        flattener->options.positions[sample] = added;
    return profile_status(copier->target);
}

int profile_flatten(const struct profile *profile, struct flatten_options options,
                    struct profile **out) {
    _cleanup_(profile_freep) struct profile *flat = profile_new();
    _cleanup_(flattener_done) struct flattener flattener = {.options = options};
    if (!flat || copier_init(&flattener.copier, flat, profile, 0) < 0)
        return -ENOMEM;
    size_t type = profile_default_type(profile);
    struct value_type shown =
        profile->type_count > 0 ? profile->types[type] : (struct value_type){0};
    profile_add_type(flat, profile_text(profile, shown.type), profile_text(profile, shown.unit));

    int r = profile_status(flat);
    for (size_t i = 0; r == 0 && profile->type_count > 0 && i < profile->sample_count; i++)
        if (sample_values(profile, i)[type] != 0)
            r = flatten_sample(&flattener, i, sample_values(profile, i)[type]);
    if (r < 0 || buffer_status(&flattener.name) < 0)
        return -ENOMEM;
    *out = TAKE_PTR(flat);
    return 0;
}
