#include "lib/profile/copy.h"

#include <errno.h>

static uint32_t *new_table(size_t count) {
    uint32_t *table = calloc(count + 1, sizeof *table);
    for (size_t i = 0; table && i < count; i++)
        table[i] = PROFILE_NONE;
    return table;
}

int copier_init(struct copier *copier, struct profile *target, const struct profile *source,
                size_t extra_labels) {
    size_t lines = 1, frames = 1, labels = 1;
    if (profile_status(source) < 0 || profile_status(target) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < source->location_count; i++)
        lines = MAX(lines, source->locations[i].line_count);
    for (size_t i = 0; i < source->sample_count; i++) {
        frames = MAX(frames, source->samples[i].frame_count);
        labels = MAX(labels, source->samples[i].label_count);
    }
    *copier = (struct copier){
        .target = target,
        .source = source,
        .strings = new_table(source->string_count),
        .mappings = new_table(source->mapping_count),
        .functions = new_table(source->function_count),
        .locations = new_table(source->location_count),
        .lines = calloc(lines, sizeof *copier->lines),
        .frames = calloc(frames, sizeof *copier->frames),
        .labels = calloc(labels + extra_labels, sizeof *copier->labels),
    };
    bool complete = copier->strings && copier->mappings && copier->functions && copier->locations &&
                    copier->lines && copier->frames && copier->labels;
    return complete ? 0 : -ENOMEM;
}

void copier_done(struct copier *copier) {
    free(copier->strings);
    free(copier->mappings);
    free(copier->functions);
    free(copier->locations);
    free(copier->lines);
    free(copier->frames);
    free(copier->labels);
}

uint32_t copy_string(struct copier *copier, uint32_t string) {
    if (copier->strings[string] == PROFILE_NONE)
        copier->strings[string] =
            profile_string(copier->target, profile_text(copier->source, string));
    return copier->strings[string];
}

uint32_t copy_mapping(struct copier *copier, uint32_t mapping) {
    if (mapping == PROFILE_NONE)
        return PROFILE_NONE;
    if (copier->mappings[mapping] != PROFILE_NONE)
        return copier->mappings[mapping];

    struct mapping copy = copier->source->mappings[mapping];
    copy.path = copy_string(copier, copy.path);
    copy.build_id = copy_string(copier, copy.build_id);
    uint32_t position = profile_mapping(copier->target, &copy);
    if (position != PROFILE_NONE) {
        /* It may have been there already: it then claims only what holds for both. */
        struct mapping *shared = &copier->target->mappings[position];
        shared->has_functions &= copy.has_functions;
        shared->has_filenames &= copy.has_filenames;
        shared->has_line_numbers &= copy.has_line_numbers;
        shared->has_inline_frames &= copy.has_inline_frames;
    }
    return copier->mappings[mapping] = position;
}

static uint32_t copy_function(struct copier *copier, uint32_t function) {
    if (copier->functions[function] == PROFILE_NONE) {
        struct function copy = copier->source->functions[function];
        copy.name = copy_string(copier, copy.name);
        copy.system_name = copy_string(copier, copy.system_name);
        copy.filename = copy_string(copier, copy.filename);
        copier->functions[function] = profile_function(copier->target, &copy);
    }
    return copier->functions[function];
}

uint32_t copy_location_with_lines(struct copier *copier, uint32_t location, size_t line_count) {
    const struct location *original = &copier->source->locations[location];
    struct profile *target = copier->target;
    for (size_t i = 0; i < line_count; i++)
        copier->lines[i].function = copy_function(copier, copier->lines[i].function);

    uint32_t mapping = copy_mapping(copier, original->mapping);
    uint64_t address = original->address;
    if (mapping != PROFILE_NONE && address != 0)
        address +=
            target->mappings[mapping].start - copier->source->mappings[original->mapping].start;
    uint32_t position = profile_location(target, mapping, address, copier->lines, line_count);
    if (position != PROFILE_NONE)
        target->locations[position].is_folded |= original->is_folded;
    return position;
}

uint32_t copy_location(struct copier *copier, uint32_t location) {
    if (copier->locations[location] == PROFILE_NONE) {
        size_t count = copier->source->locations[location].line_count;
        memcpy(copier->lines, location_lines(copier->source, location),
               count * sizeof *copier->lines);
        copier->locations[location] = copy_location_with_lines(copier, location, count);
    }
    return copier->locations[location];
}

size_t copy_frames(struct copier *copier, size_t sample) {
    size_t count = copier->source->samples[sample].frame_count;
    const uint32_t *frames = sample_frames(copier->source, sample);
    for (size_t i = 0; i < count; i++)
        copier->frames[i] = copy_location(copier, frames[i]);
    return count;
}

size_t copy_labels(struct copier *copier, size_t sample) {
    size_t count = copier->source->samples[sample].label_count;
    for (size_t i = 0; i < count; i++) {
        struct label label = sample_labels(copier->source, sample)[i];
        label.key = copy_string(copier, label.key);
        label.text = copy_string(copier, label.text);
        label.unit = copy_string(copier, label.unit);
        copier->labels[i] = label;
    }
    return count;
}

void copy_moments(struct copier *copier, size_t sample, uint32_t target_sample) {
    if (profile_status(copier->target) < 0)
        return;
    const struct profile *source = copier->source;
    struct sample *sum = &copier->target->samples[target_sample];
    bool is_alone = source->type_count == 0 || memcmp(sample_values(copier->target, target_sample),
                                                      sample_values(source, sample),
                                                      source->type_count * sizeof(int64_t)) == 0;
    bool both_have_times =
        sum->first_moment != PROFILE_NONE && source->samples[sample].first_moment != PROFILE_NONE;
    if (!is_alone && !both_have_times) {
        sum->first_moment = sum->last_moment = PROFILE_NONE;
        return;
    }
    FOREACH_MOMENT(moment, copier->source, sample) {
        profile_add_moment(copier->target, target_sample, moment->time_ns, moment->weight);
    }
}

void copy_header(struct copier *copier) {
    const struct profile *source = copier->source;
    struct profile *target = copier->target;
    for (size_t i = 0; i < source->type_count; i++)
        profile_add_type(target, profile_text(source, source->types[i].type),
                         profile_text(source, source->types[i].unit));
    profile_set_period(target, profile_text(source, source->period_type.type),
                       profile_text(source, source->period_type.unit), source->period);
    target->time_ns = source->time_ns;
    target->duration_ns = source->duration_ns;
    target->default_type = copy_string(copier, source->default_type);
    target->drop_frames = copy_string(copier, source->drop_frames);
    target->keep_frames = copy_string(copier, source->keep_frames);
    target->doc_url = copy_string(copier, source->doc_url);
}

void copy_mappings(struct copier *copier) {
    for (size_t i = 0; i < copier->source->mapping_count; i++)
        copy_mapping(copier, i);
}

int copy_comments(struct copier *copier) {
    const struct profile *source = copier->source;
    struct profile *target = copier->target;
    _cleanup_(freep) bool *present =
        calloc(target->string_count + source->comment_count, sizeof *present);
    if (!present)
        return -ENOMEM;
    for (size_t i = 0; i < target->comment_count; i++)
        present[target->comments[i]] = true;
    for (size_t i = 0; i < source->comment_count; i++) {
        uint32_t comment = copy_string(copier, source->comments[i]);
        if (!present[comment])
            profile_comment(target, "%s", profile_text(target, comment));
        present[comment] = true;
    }
    return 0;
}

int copier_replace(struct copier *copier, struct profile **target, struct profile **source) {
    if (copy_comments(copier) < 0 || profile_status(*target) < 0)
        return -ENOMEM;
    profile_free(*source);
    *source = TAKE_PTR(*target);
    return 0;
}
