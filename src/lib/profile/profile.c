#include "lib/profile/profile.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/time_text.h"

struct string_block {
    struct string_block *next;
    size_t used, size;
    char text[];
};

struct profile_storage {
    struct hash_index strings, mappings, functions, locations, samples;
    struct string_block *blocks;
    size_t line_count, frame_count, label_count;
    struct {
        size_t strings, types, mappings, functions, locations, samples, comments;
        size_t lines, frames, labels, values, moments;
    } capacity;
    bool failed;
};

/* Records a failure; true while there has been none. */
static bool check(struct profile *profile, int r) {
    if (r < 0)
        profile->storage->failed = true;
    return !profile->storage->failed;
}

#define RESERVE(profile, table, needed)                                                            \
    check(profile,                                                                                 \
          (needed) >= PROFILE_NONE                                                                 \
              ? -ENOMEM                                                                            \
              : ARRAY_RESERVE((profile)->table, (profile)->storage->capacity.table, needed))

#define FOREACH_MATCH(position, index, hash)                                                       \
    for (size_t cursor_ = 0, (position);                                                           \
         ((position) = hash_index_next(index, hash, &cursor_)) != HASH_NONE;)

struct profile *profile_new(void) {
    _cleanup_(profile_freep) struct profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    profile->storage = calloc(1, sizeof *profile->storage);
    /* The pools are never NULL, so that an empty slice of one is a valid pointer. */
    if (!profile->storage || !RESERVE(profile, strings, 1) || !RESERVE(profile, lines, 1) ||
        !RESERVE(profile, frames, 1) || !RESERVE(profile, labels, 1) ||
        !RESERVE(profile, values, 1))
        return NULL;
    profile->strings[profile->string_count++] = "";
    return TAKE_PTR(profile);
}

void profile_free(struct profile *profile) {
    if (!profile)
        return;
    struct profile_storage *storage = profile->storage;
    if (storage) {
        hash_index_done(&storage->strings);
        hash_index_done(&storage->mappings);
        hash_index_done(&storage->functions);
        hash_index_done(&storage->locations);
        hash_index_done(&storage->samples);
        while (storage->blocks) {
            struct string_block *block = storage->blocks;
            storage->blocks = block->next;
            free(block);
        }
    }
    void *parts[] = {profile->strings,
                     profile->types,
                     profile->mappings,
                     profile->functions,
                     profile->locations,
                     profile->samples,
                     profile->comments,
                     profile->lines,
                     profile->frames,
                     profile->labels,
                     profile->values,
                     profile->moments,
                     storage};
    for (size_t i = 0; i < ELEMENTSOF(parts); i++)
        free(parts[i]);
    free(profile);
}

int profile_status(const struct profile *profile) {
    return profile->storage->failed ? -ENOMEM : 0;
}

static char *store_text(struct profile_storage *storage, const char *text, size_t size) {
    struct string_block *block = storage->blocks;
    if (!block || block->size - block->used <= size) {
        size_t block_size = MAX(size + 1, 32 * KIB - sizeof *block);
        block = malloc(sizeof *block + block_size);
        if (!block)
            return NULL;
        *block = (struct string_block){.next = storage->blocks, .size = block_size};
        storage->blocks = block;
    }
    char *copy = memcpy(block->text + block->used, text, size);
    copy[size] = '\0';
    block->used += size + 1;
    return copy;
}

uint32_t profile_string_sized(struct profile *profile, const char *text, size_t size) {
    size = size > 0 ? strnlen(text, size) : 0;
    if (size == 0)
        return 0;
    struct hash_index *index = &profile->storage->strings;
    uint64_t hash = hash_bytes(0, text, size);
    FOREACH_MATCH(i, index, hash) {
        if (strncmp(profile->strings[i], text, size) == 0 && profile->strings[i][size] == '\0')
            return i;
    }
    if (!RESERVE(profile, strings, profile->string_count + 1))
        return 0;
    char *copy = store_text(profile->storage, text, size);
    if (!check(profile, copy ? hash_index_add(index, hash, profile->string_count) : -ENOMEM))
        return 0;
    profile->strings[profile->string_count] = copy;
    return profile->string_count++;
}

uint32_t profile_string(struct profile *profile, const char *text) {
    return profile_string_sized(profile, text, strlen(text));
}

uint32_t profile_mapping(struct profile *profile, const struct mapping *mapping) {
    struct hash_index *index = &profile->storage->mappings;
    uint64_t hash = hash_mix(hash_mix(mapping->path, mapping->start), mapping->limit);
    hash = hash_mix(hash_mix(hash, mapping->offset), mapping->build_id);
    FOREACH_MATCH(i, index, hash) {
        const struct mapping *other = &profile->mappings[i];
        if (other->start == mapping->start && other->limit == mapping->limit &&
            other->offset == mapping->offset && other->path == mapping->path &&
            other->build_id == mapping->build_id)
            return i;
    }
    if (!RESERVE(profile, mappings, profile->mapping_count + 1) ||
        !check(profile, hash_index_add(index, hash, profile->mapping_count)))
        return PROFILE_NONE;
    profile->mappings[profile->mapping_count] = *mapping;
    return profile->mapping_count++;
}

uint32_t profile_function(struct profile *profile, const struct function *function) {
    struct hash_index *index = &profile->storage->functions;
    uint64_t hash = hash_mix((uint64_t)function->name << 32, function->system_name);
    hash = hash_mix(hash_mix(hash, function->filename), function->start_line);
    FOREACH_MATCH(i, index, hash) {
        const struct function *other = &profile->functions[i];
        if (other->name == function->name && other->system_name == function->system_name &&
            other->filename == function->filename && other->start_line == function->start_line)
            return i;
    }
    if (!RESERVE(profile, functions, profile->function_count + 1) ||
        !check(profile, hash_index_add(index, hash, profile->function_count)))
        return PROFILE_NONE;
    profile->functions[profile->function_count] = *function;
    return profile->function_count++;
}

static bool lines_equal(const struct line *a, const struct line *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i].function != b[i].function || a[i].line != b[i].line || a[i].column != b[i].column)
            return false;
    return true;
}

void profile_set_lines(struct profile *profile, uint32_t location, const struct line *lines,
                       size_t line_count) {
    struct profile_storage *storage = profile->storage;
    if (line_count == 0 || !RESERVE(profile, lines, storage->line_count + line_count))
        return;
    memcpy(profile->lines + storage->line_count, lines, line_count * sizeof *lines);
    profile->locations[location].first_line = storage->line_count;
    profile->locations[location].line_count = line_count;
    storage->line_count += line_count;
}

uint32_t profile_location(struct profile *profile, uint32_t mapping, uint64_t address,
                          const struct line *lines, size_t line_count) {
    struct hash_index *index = &profile->storage->locations;
    uint64_t hash = hash_mix(hash_mix(0, mapping), address);
    for (size_t i = 0; i < line_count; i++)
        hash =
            hash_mix(hash_mix(hash_mix(hash, lines[i].function), lines[i].line), lines[i].column);
    FOREACH_MATCH(i, index, hash) {
        const struct location *other = &profile->locations[i];
        if (other->mapping == mapping && other->address == address &&
            other->line_count == line_count &&
            lines_equal(location_lines(profile, i), lines, line_count))
            return i;
    }
    if (!RESERVE(profile, locations, profile->location_count + 1) ||
        !check(profile, hash_index_add(index, hash, profile->location_count)))
        return PROFILE_NONE;
    uint32_t location = profile->location_count++;
    profile->locations[location] = (struct location){.address = address, .mapping = mapping};
    profile_set_lines(profile, location, lines, line_count);
    return location;
}

uint32_t profile_named_location(struct profile *profile, const char *name) {
    struct function function = {.name = profile_string(profile, name)};
    struct line line = {.function = profile_function(profile, &function)};
    return profile_location(profile, PROFILE_NONE, 0, &line, 1);
}

void profile_add_type(struct profile *profile, const char *type, const char *unit) {
    struct value_type added = {profile_string(profile, type), profile_string(profile, unit)};
    if (RESERVE(profile, types, profile->type_count + 1))
        profile->types[profile->type_count++] = added;
}

void profile_set_period(struct profile *profile, const char *type, const char *unit,
                        int64_t period) {
    profile->period_type.type = profile_string(profile, type);
    profile->period_type.unit = profile_string(profile, unit);
    profile->period = period;
}

static bool labels_equal(const struct label *a, const struct label *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (a[i].key != b[i].key || a[i].text != b[i].text || a[i].unit != b[i].unit ||
            a[i].number != b[i].number)
            return false;
    return true;
}

static uint32_t intern_sample(struct profile *profile, const uint32_t *frames, size_t frame_count,
                              const struct label *labels, size_t label_count) {
    struct profile_storage *storage = profile->storage;
    uint64_t hash = hash_bytes(0, frames, frame_count * sizeof *frames);
    for (size_t i = 0; i < label_count; i++)
        hash = hash_mix(hash_mix(hash, (uint64_t)labels[i].key << 32 | labels[i].text),
                        labels[i].number);
    FOREACH_MATCH(i, &storage->samples, hash) {
        const struct sample *other = &profile->samples[i];
        if (other->frame_count == frame_count && other->label_count == label_count &&
            (frame_count == 0 ||
             memcmp(sample_frames(profile, i), frames, frame_count * sizeof *frames) == 0) &&
            labels_equal(sample_labels(profile, i), labels, label_count))
            return i;
    }

    size_t sample = profile->sample_count;
    if (!RESERVE(profile, samples, sample + 1) ||
        !RESERVE(profile, values, (sample + 1) * profile->type_count) ||
        !RESERVE(profile, frames, storage->frame_count + frame_count) ||
        !RESERVE(profile, labels, storage->label_count + label_count) ||
        !check(profile, hash_index_add(&storage->samples, hash, sample)))
        return PROFILE_NONE;
    profile->samples[sample] =
        (struct sample){storage->frame_count, frame_count,  storage->label_count,
                        label_count,          PROFILE_NONE, PROFILE_NONE};
    for (size_t i = 0; i < frame_count; i++)
        profile->frames[storage->frame_count++] = frames[i];
    for (size_t i = 0; i < label_count; i++)
        profile->labels[storage->label_count++] = labels[i];
    memset(sample_values(profile, sample), 0, profile->type_count * sizeof *profile->values);
    return profile->sample_count++;
}

uint32_t profile_add_sample(struct profile *profile, const uint32_t *frames, size_t frame_count,
                            const struct label *labels, size_t label_count, const int64_t *values) {
    if (profile->storage->failed)
        return PROFILE_NONE;
    uint32_t sample = intern_sample(profile, frames, frame_count, labels, label_count);
    if (sample == PROFILE_NONE)
        return PROFILE_NONE;
    int64_t *sums = sample_values(profile, sample);
    for (size_t i = 0; i < profile->type_count; i++)
        sums[i] = add_saturated(sums[i], values[i]);
    return sample;
}

void profile_add_moment(struct profile *profile, uint32_t sample, int64_t time_ns, int64_t weight) {
    if (sample == PROFILE_NONE || !RESERVE(profile, moments, profile->moment_count + 1))
        return;
    struct sample *owner = &profile->samples[sample];
    uint32_t added = profile->moment_count++;
    profile->moments[added] = (struct moment){time_ns, weight, PROFILE_NONE};
    if (owner->first_moment == PROFILE_NONE)
        owner->first_moment = added;
    else
        profile->moments[owner->last_moment].next = added;
    owner->last_moment = added;
}

void profile_drop_moments(struct profile *profile) {
    for (size_t i = 0; i < profile->sample_count; i++)
        profile->samples[i].first_moment = profile->samples[i].last_moment = PROFILE_NONE;
    profile->moment_count = 0;
}

void profile_comment(struct profile *profile, const char *format, ...) {
    _cleanup_(freep) char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        text = NULL;
    if (!check(profile, size) || !text)
        return;
    uint32_t comment = profile_string(profile, text);
    if (RESERVE(profile, comments, profile->comment_count + 1))
        profile->comments[profile->comment_count++] = comment;
}

void profile_comment_duration(struct profile *profile) {
    int64_t tenths = (profile->duration_ns + 50 * NS_PER_MS) / (100 * NS_PER_MS);
    profile_comment(profile, COMMENT_SECONDS ": %g", (double)tenths / 10);
}

void profile_comment_history(struct profile *profile) {
    profile_comment(profile, COMMENT_HISTORY ": %s to %s", time_text(profile->time_ns).text,
                    time_text(add_saturated(profile->time_ns, profile->duration_ns)).text);
}

size_t profile_default_type(const struct profile *profile) {
    for (size_t i = 0; profile->default_type != 0 && i < profile->type_count; i++)
        if (profile->types[i].type == profile->default_type)
            return i;
    return profile->type_count > 0 ? profile->type_count - 1 : 0;
}

double profile_weight(const struct profile *profile) {
    size_t type = profile_default_type(profile);
    double sum = 0;
    for (size_t i = 0; profile->type_count > 0 && i < profile->sample_count; i++)
        sum += __builtin_fabs((double)sample_values(profile, i)[type]);
    return sum;
}
