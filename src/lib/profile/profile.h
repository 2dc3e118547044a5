/* The one in-memory profile that every source fills and every writer reads. Our threads; one
 * thread at a time for each profile.
 *
 * It holds all that the pprof schema does. Tables refer to each other by position, from 0, with
 * PROFILE_NONE for "none"; string 0 is "". Adding to a table moves it, but strings never move.
 *
 * A failed allocation is remembered: the adder returns a harmless value (0 for a string,
 * PROFILE_NONE otherwise), later adders accept that value and do nothing, and profile_status()
 * reports it. So a builder adds freely, and checks once before anything reads the tables. */
#pragma once

#include "base/hash.h"
#include "base/markers.h"

#define PROFILE_NONE UINT32_MAX

/* What a comment starts with if it is a warning. */
#define COMMENT_WARNING "Warning: "
/* The key of the comment that tells how long a capture ran. */
#define COMMENT_SECONDS "Sampling time (s)"
/* The key of the one that marks a profile as a part of the history, and tells which. */
#define COMMENT_HISTORY "From the history"
/* The key of the one that tells how much of a profile has passed its filters. */
#define COMMENT_FILTERED "Filtered"
/* The key of the one that names the processes with the most weight in a merged profile. */
#define COMMENT_HEAVIEST "Heaviest processes"
/* The key of the one that names the locks with the most delay. */
#define COMMENT_LOCKS "Locks"

struct value_type {
    uint32_t type, unit;
};

struct mapping {
    uint64_t start, limit, offset;
    uint32_t path, build_id;
    bool has_functions, has_filenames, has_line_numbers, has_inline_frames;
};

struct function {
    uint32_t name, system_name, filename;
    int64_t start_line;
};

struct line {
    uint32_t function;
    int64_t line, column;
};

struct location {
    uint64_t address; /* a return address is moved back by 1, into the call */
    uint32_t mapping;
    uint32_t first_line, line_count; /* innermost inline first; none until it is named */
    bool is_folded;
};

struct label {
    uint32_t key, text, unit; /* text is 0 in a numeric label */
    int64_t number;
};

struct sample {
    uint32_t first_frame, frame_count; /* leaf first */
    uint32_t first_label, label_count;
    uint32_t first_moment, last_moment; /* PROFILE_NONE if its times are not known */
};

/* One of the times at which a sample was seen. The sample's values divide among its moments in
 * proportion to their weights, which are in the unit of what is measured: nanoseconds or bytes. In
 * a wall profile a moment is a span, which lasts for its weight and ends at its time. */
struct moment {
    int64_t time_ns; /* since the epoch */
    int64_t weight;
    uint32_t next; /* of the same sample, in no particular order */
};

struct profile {
    const char **strings;
    struct value_type *types;
    struct mapping *mappings; /* the executable's comes first */
    struct function *functions;
    struct location *locations;
    struct sample *samples;
    uint32_t *comments;
    size_t string_count, type_count, mapping_count, function_count, location_count, sample_count,
        comment_count, moment_count;

    /* Pools, reached through the accessors below. */
    struct line *lines;
    uint32_t *frames;
    struct label *labels;
    int64_t *values;
    struct moment *moments;

    struct value_type period_type;
    int64_t period, time_ns, duration_ns;
    uint32_t default_type, drop_frames, keep_frames, doc_url; /* strings */

    struct profile_storage *storage;
};

/* NULL when out of memory. */
struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_free)

/* 0, or -ENOMEM if anything could not be added. */
int profile_status(const struct profile *profile);

/* These return the position of an equal entry if there is one. */
uint32_t profile_string(struct profile *profile, const char *text);
uint32_t profile_string_sized(struct profile *profile, const char *text, size_t size);
uint32_t profile_mapping(struct profile *profile, const struct mapping *mapping);
uint32_t profile_function(struct profile *profile, const struct function *function);
uint32_t profile_location(struct profile *profile, uint32_t mapping, uint64_t address,
                          const struct line *lines, size_t line_count);

/* A location with a name and no address. */
uint32_t profile_named_location(struct profile *profile, const char *name);

/* Names a location. */
void profile_set_lines(struct profile *profile, uint32_t location, const struct line *lines,
                       size_t line_count);

/* Every type comes before the first sample. */
void profile_add_type(struct profile *profile, const char *type, const char *unit);
void profile_set_period(struct profile *profile, const char *type, const char *unit,
                        int64_t period);

/* values has one entry for each type. They are added to those of a sample with the same frames and
 * labels, if there is one. Returns the position of the sample. */
uint32_t profile_add_sample(struct profile *profile, const uint32_t *frames, size_t frame_count,
                            const struct label *labels, size_t label_count, const int64_t *values);

void profile_add_moment(struct profile *profile, uint32_t sample, int64_t time_ns, int64_t weight);
void profile_drop_moments(struct profile *profile);

#define FOREACH_MOMENT(moment, profile, sample)                                                    \
    for (const struct moment *moment =                                                             \
             moment_at(profile, (profile)->samples[sample].first_moment);                          \
         moment; moment = moment_at(profile, moment->next))

static inline const struct moment *moment_at(const struct profile *profile, uint32_t position) {
    return position == PROFILE_NONE ? NULL : &profile->moments[position];
}

/* A comment of the form "key: value" is also a header line in mzfg and in the viewer. */
_printf_(2, 3) void profile_comment(struct profile *profile, const char *format, ...);

/* Adds the comment COMMENT_SECONDS. */
void profile_comment_duration(struct profile *profile);

/* Adds the comment COMMENT_HISTORY, from the profile's time and duration. */
void profile_comment_history(struct profile *profile);

/* The position of the type to show: default_type if it names one, else the last. */
size_t profile_default_type(const struct profile *profile);

/* The sum of that type, with the losses of a difference counted as gains. */
double profile_weight(const struct profile *profile);

static inline const char *profile_text(const struct profile *profile, uint32_t string) {
    return profile->strings[string];
}

/* The string to show for a function. It is empty if the producer gave no name of either kind. */
static inline uint32_t function_name(const struct profile *profile, size_t function) {
    const struct function *entry = &profile->functions[function];
    return entry->name != 0 ? entry->name : entry->system_name;
}

static inline const uint32_t *sample_frames(const struct profile *profile, size_t sample) {
    return profile->frames + profile->samples[sample].first_frame;
}

static inline const struct label *sample_labels(const struct profile *profile, size_t sample) {
    return profile->labels + profile->samples[sample].first_label;
}

static inline int64_t *sample_values(const struct profile *profile, size_t sample) {
    return profile->values + sample * profile->type_count;
}

static inline const struct line *location_lines(const struct profile *profile, size_t location) {
    return profile->lines + profile->locations[location].first_line;
}

/* A location is as many frames as it has lines, or one if it has none. */
static inline size_t inline_count(const struct profile *profile, size_t location) {
    return MAX(profile->locations[location].line_count, 1);
}
