#include "profiles.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/format/heap_dump.h"

#define SAMPLE_BYTES 524288

struct profile *cpu_profile(void) {
    struct profile *profile = profile_new();
    profile_add_type(profile, "samples", "count");
    profile_add_type(profile, "cpu", "nanoseconds");
    profile_set_period(profile, "cpu", "nanoseconds", CPU_PERIOD);
    return profile;
}

uint32_t add_mapping(struct profile *profile, const char *path, const char *build_id,
                     uint64_t start) {
    return profile_mapping(profile, &(struct mapping){start, start + 0x10000, 0x1000,
                                                      profile_string(profile, path),
                                                      profile_string(profile, build_id)});
}

uint32_t add_location(struct profile *profile, uint32_t mapping, uint64_t offset,
                      const char *names) {
    struct line lines[8];
    size_t count = 0;
    for (size_t size; *names; names += size + (names[size] == ',')) {
        size = strcspn(names, ",");
        struct function function = {profile_string_sized(profile, names, size)};
        lines[count++] = (struct line){profile_function(profile, &function)};
    }
    uint64_t start = mapping == PROFILE_NONE ? 0 : profile->mappings[mapping].start;
    return profile_location(profile, mapping, start + offset, lines, count);
}

void add_cpu_sample(struct profile *profile, int64_t count, const char *thread,
                    const uint32_t *frames) {
    size_t depth = 0;
    while (frames[depth] != PROFILE_NONE)
        depth++;
    struct label label = {profile_string(profile, "thread"),
                          profile_string(profile, thread ? thread : "")};
    profile_add_sample(profile, frames, depth, &label, thread != NULL,
                       (int64_t[]){count, count * CPU_PERIOD});
}

static unsigned below(unsigned *seed, unsigned limit) {
    return rand_r(seed) % limit;
}

static uint32_t random_string(struct profile *profile, unsigned *seed) {
    static const char *const stems[] = {"main",      "a b",       "x;y",         "back\\slash",
                                        "<b>&\"'",   "größe",     "f(int, 3) 4", "[u8; 4]",
                                        "0x12 fake", "key: value"};
    char text[64];
    snprintf(text, sizeof text, "%s%u", stems[below(seed, ELEMENTSOF(stems))], below(seed, 3));
    return profile_string(profile, text);
}

static void add_random_location(struct profile *profile, unsigned *seed) {
    struct line lines[3];
    size_t count = below(seed, 4);
    for (size_t i = 0; i < count; i++) {
        struct function function = {random_string(profile, seed), random_string(profile, seed),
                                    random_string(profile, seed), below(seed, 900)};
        lines[i] =
            (struct line){profile_function(profile, &function), below(seed, 999), below(seed, 80)};
    }
    uint32_t mapping = below(seed, profile->mapping_count);
    uint64_t address = profile->mappings[mapping].start + 1 + below(seed, 0xff00);
    uint32_t location = profile_location(profile, mapping, address, lines, count);
    profile->locations[location].is_folded = below(seed, 4) == 0;
}

static void add_random_sample(struct profile *profile, unsigned *seed, bool heap) {
    uint32_t frames[6];
    size_t depth = 1 + below(seed, ELEMENTSOF(frames));
    for (size_t i = 0; i < depth; i++)
        frames[i] = below(seed, profile->location_count);
    struct label labels[] = {
        {profile_string(profile, "thread"), random_string(profile, seed)},
        {profile_string(profile, "size"), 0, profile_string(profile, "bytes"), -rand_r(seed)},
    };
    int64_t count = 1 + below(seed, 1000), values[HEAP_VALUE_COUNT] = {count, count * CPU_PERIOD};
    for (size_t i = 0; heap && i < HEAP_VALUE_COUNT; i += 2) {
        values[i + 1] = SAMPLE_BYTES + 100 + below(seed, 1 << 28);
        values[i] = 1 + values[i + 1] / (16 << below(seed, 20));
    }
    profile_add_sample(profile, frames, depth, labels, below(seed, 3), values);
}

struct profile *random_profile(unsigned seed, bool heap) {
    struct profile *profile = heap ? profile_new() : cpu_profile();
    if (heap)
        heap_profile_init(profile, SAMPLE_BYTES);
    for (uint64_t i = 1; i <= 3; i++) {
        char path[32];
        snprintf(path, sizeof path, "/opt/my app/lib%" PRIu64 ".so", i);
        uint32_t position = add_mapping(profile, path, i == 2 ? "" : path + 12, i << 40);
        struct mapping *mapping = &profile->mappings[position];
        mapping->has_functions = below(&seed, 2);
        mapping->has_filenames = below(&seed, 2);
        mapping->has_line_numbers = below(&seed, 2);
        mapping->has_inline_frames = below(&seed, 2);
    }
    profile_named_location(profile, FRAME_CUT);
    for (int i = 0; i < 10; i++)
        add_random_location(profile, &seed);
    for (int i = 0; i < 12; i++)
        add_random_sample(profile, &seed, heap);
    profile_comment(profile, "%s", profile_text(profile, random_string(profile, &seed)));
    profile->time_ns = INT64_C(1700000000000000000) + rand_r(&seed);
    profile->duration_ns = heap ? 0 : rand_r(&seed);
    profile->drop_frames = random_string(profile, &seed);
    profile->keep_frames = random_string(profile, &seed);
    profile->doc_url = random_string(profile, &seed);
    return profile;
}

struct profile *read_profile(const void *data, size_t size) {
    struct error error = {0};
    struct profile *profile = NULL;
    int r = format_read(data, size, &error, &profile);
    if (r < 0)
        fail_msg("%s", error_message(&error, r));
    return profile;
}

struct profile *read_text(const char *text) {
    return read_profile(text, strlen(text));
}

struct buffer write_as(const struct profile *profile, const char *format) {
    struct error error = {0};
    struct buffer bytes = {0};
    const struct format *found;
    assert_int_equal(format_by_name(format, &error, &found), 0);
    int r = found->write(profile, &error, &bytes);
    if (r < 0)
        fail_msg("%s", error_message(&error, r));
    return bytes;
}

struct profile *through(const struct profile *profile, const char *format) {
    BYTES bytes = write_as(profile, format);
    return read_profile(bytes.data, bytes.size);
}

#define TEXT(string) profile_text(profile, string)

static void describe_location(const struct profile *profile, uint32_t position,
                              struct buffer *out) {
    const struct location *location = &profile->locations[position];
    buffer_printf(out, " at %" PRIx64 " in %d%s", location->address, (int)location->mapping,
                  location->is_folded ? " folded" : "");
    for (size_t i = 0; i < location->line_count; i++) {
        const struct line *line = &location_lines(profile, position)[i];
        const struct function *function = &profile->functions[line->function];
        buffer_printf(out, " (%s|%s|%s|%" PRId64 "|%" PRId64 "|%" PRId64 ")", TEXT(function->name),
                      TEXT(function->system_name), TEXT(function->filename), function->start_line,
                      line->line, line->column);
    }
}

struct buffer describe(const struct profile *profile) {
    struct buffer out = {0};
    buffer_printf(&out, "%s/%s %" PRId64 " %" PRId64 " %" PRId64 " %s|%s|%s|%s\n",
                  TEXT(profile->period_type.type), TEXT(profile->period_type.unit), profile->period,
                  profile->time_ns, profile->duration_ns, TEXT(profile->default_type),
                  TEXT(profile->drop_frames), TEXT(profile->keep_frames), TEXT(profile->doc_url));
    for (size_t i = 0; i < profile->type_count; i++)
        buffer_printf(&out, "%s/%s\n", TEXT(profile->types[i].type), TEXT(profile->types[i].unit));
    for (size_t i = 0; i < profile->comment_count; i++)
        buffer_printf(&out, "# %s\n", TEXT(profile->comments[i]));
    for (size_t i = 0; i < profile->mapping_count; i++) {
        const struct mapping *m = &profile->mappings[i];
        buffer_printf(&out, "%" PRIx64 "-%" PRIx64 "+%" PRIx64 " %s %s %d%d%d%d\n", m->start,
                      m->limit, m->offset, TEXT(m->path), TEXT(m->build_id), m->has_functions,
                      m->has_filenames, m->has_line_numbers, m->has_inline_frames);
    }
    for (size_t i = 0; i < profile->sample_count; i++) {
        for (size_t j = 0; j < profile->type_count; j++)
            buffer_printf(&out, "%" PRId64 " ", sample_values(profile, i)[j]);
        for (size_t j = 0; j < profile->samples[i].label_count; j++) {
            const struct label *label = &sample_labels(profile, i)[j];
            buffer_printf(&out, "%s=%s/%" PRId64 "%s ", TEXT(label->key), TEXT(label->text),
                          label->number, TEXT(label->unit));
        }
        for (size_t j = 0; j < profile->samples[i].frame_count; j++)
            describe_location(profile, sample_frames(profile, i)[j], &out);
        buffer_putc(&out, '\n');
    }
    return out;
}

int64_t total_of(const struct profile *profile, size_t type) {
    int64_t total = 0;
    for (size_t i = 0; i < profile->sample_count; i++)
        total += sample_values(profile, i)[type];
    return total;
}

void assert_written(const struct profile *profile, const char *format, const char *expected) {
    BYTES bytes = write_as(profile, format);
    assert_string_equal(buffer_text(&bytes), expected);
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part))
        fail_msg("\"%s\" is not in \"%s\"", part, text);
}
