#include "lib/profile/combine.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "lib/profile/copy.h"

static void append_types(struct buffer *out, const struct profile *profile) {
    for (size_t i = 0; i < profile->type_count; i++)
        buffer_printf(out, "%s%.40s/%.40s", i > 0 ? ", " : "",
                      profile_text(profile, profile->types[i].type),
                      profile_text(profile, profile->types[i].unit));
}

static int check_types(const struct profile *a, const struct profile *b, struct error *error) {
    bool same = a->type_count == b->type_count;
    for (size_t i = 0; same && i < a->type_count; i++)
        same = streq(profile_text(a, a->types[i].type), profile_text(b, b->types[i].type)) &&
               streq(profile_text(a, a->types[i].unit), profile_text(b, b->types[i].unit));
    if (same)
        return 0;
    _cleanup_(buffer_done) struct buffer text = {0};
    append_types(&text, a);
    buffer_puts(&text, " against ");
    append_types(&text, b);
    return error_set(error, -EINVAL,
                     "The profiles measure different things (%s). Use profiles of one kind.",
                     buffer_text(&text));
}

/* Takes the labels with this key out, and returns how many are left. */
static size_t remove_label(struct label *labels, size_t count, uint32_t key) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (labels[i].key != key)
            labels[kept++] = labels[i];
    return kept;
}

static void span_times(struct profile *target, const struct profile *source) {
    if (target->time_ns <= 0 || source->time_ns <= 0) {
        target->time_ns = MAX(target->time_ns, source->time_ns);
        target->duration_ns = MAX(target->duration_ns, source->duration_ns);
        return;
    }
    int64_t start = MIN(target->time_ns, source->time_ns);
    int64_t end = MAX(add_saturated(target->time_ns, target->duration_ns),
                      add_saturated(source->time_ns, source->duration_ns));
    target->time_ns = start;
    /* Snapshots add up to a snapshot, which has no duration. */
    if (target->duration_ns != 0 || source->duration_ns != 0)
        target->duration_ns = add_saturated(end, -start);
}

/* Where the parts disagree on how long they ran, one comment gives the span of all. */
static void unite_time_comments(struct profile *profile) {
    size_t kept = 0, found = 0;
    for (size_t i = 0; i < profile->comment_count; i++)
        found +=
            startswith(profile_text(profile, profile->comments[i]), COMMENT_SECONDS ":") != NULL;
    if (found < 2)
        return;
    for (size_t i = 0; i < profile->comment_count; i++)
        if (!startswith(profile_text(profile, profile->comments[i]), COMMENT_SECONDS ":"))
            profile->comments[kept++] = profile->comments[i];
    profile->comment_count = kept;
    profile_comment(profile, COMMENT_SECONDS ": %.1f", (double)profile->duration_ns / NS_PER_S);
}

int profile_merge(struct profile *target, const struct profile *source,
                  const struct merge_label *labels, size_t label_count, struct error *error) {
    _cleanup_(copier_done) struct copier copier = {0};
    _cleanup_(freep) struct label *added = calloc(label_count + 1, sizeof *added);
    if (!added || copier_init(&copier, target, source, label_count) < 0)
        return -ENOMEM;
    if (target->type_count == 0)
        copy_header(&copier);
    if (profile_status(target) < 0)
        return -ENOMEM;
    int r = check_types(target, source, error);
    if (r < 0)
        return r;
    span_times(target, source);
    copy_mappings(&copier);

    for (size_t i = 0; i < label_count; i++) {
        added[i].key = profile_string(target, labels[i].key);
        if (labels[i].text)
            added[i].text = profile_string(target, labels[i].text);
        else
            added[i].number = labels[i].number;
    }
    for (size_t i = 0; i < source->sample_count; i++) {
        size_t count = copy_labels(&copier, i);
        for (size_t j = 0; j < label_count; j++) {
            count = remove_label(copier.labels, count, added[j].key);
            copier.labels[count++] = added[j];
        }
        uint32_t sample = profile_add_sample(target, copier.frames, copy_frames(&copier, i),
                                             copier.labels, count, sample_values(source, i));
        copy_moments(&copier, i, sample);
    }
    r = copy_comments(&copier);
    unite_time_comments(target);
    return r < 0 ? r : profile_status(target);
}

/* Two runs load the same code at different addresses. A diff moves all mappings of the same code
 * onto one, so that their addresses line up. */
struct difference {
    struct profile *sum;
    struct hash_index code; /* of sum's mappings, by code_hash() */
    uint8_t *sides;         /* for each of them, the profiles that have it */
};

enum side {
    SIDE_BEFORE = 1,
    SIDE_AFTER = 2,
};

static void difference_done(struct difference *difference) {
    profile_free(difference->sum);
    hash_index_done(&difference->code);
    free(difference->sides);
}

/* A key that is equal for mappings of the same code: the build id, else the path. Anonymous memory
 * has neither, and goes by its address, inverted so that it equals no string's position. */
static uint64_t code_name(const struct mapping *mapping) {
    if (mapping->build_id)
        return mapping->build_id;
    return mapping->path ? mapping->path : ~mapping->start;
}

static uint64_t code_hash(const struct mapping *mapping) {
    return hash_mix(hash_mix(hash_mix(0, code_name(mapping)), mapping->offset),
                    mapping->limit - mapping->start);
}

static bool same_code(const struct mapping *a, const struct mapping *b) {
    return code_name(a) == code_name(b) && a->offset == b->offset &&
           a->limit - a->start == b->limit - b->start;
}

static int line_up_mappings(struct difference *difference, struct copier *copier, enum side side) {
    for (size_t i = 0; i < copier->source->mapping_count; i++) {
        struct mapping mapping = copier->source->mappings[i];
        mapping.path = copy_string(copier, mapping.path);
        mapping.build_id = copy_string(copier, mapping.build_id);
        uint64_t hash = code_hash(&mapping);
        size_t cursor = 0;
        uint32_t twin;
        do
            twin = hash_index_next(&difference->code, hash, &cursor);
        while (twin != HASH_NONE && !same_code(&mapping, &difference->sum->mappings[twin]));
        if (twin == HASH_NONE) {
            twin = copy_mapping(copier, i);
            if (twin == PROFILE_NONE || hash_index_add(&difference->code, hash, twin) < 0)
                return -ENOMEM;
        }
        copier->mappings[i] = twin;
        difference->sides[twin] |= side;
    }
    return 0;
}

/* Where the code is not the same on both sides, only the functions' names can line up. */
static void line_up_names(const struct difference *difference, struct copier *copier) {
    const struct profile *source = copier->source;
    for (size_t i = 0; i < source->location_count; i++) {
        const struct location *location = &source->locations[i];
        bool shared =
            location->mapping != PROFILE_NONE &&
            difference->sides[copier->mappings[location->mapping]] == (SIDE_BEFORE | SIDE_AFTER);
        if (shared || location->line_count == 0)
            continue;
        for (size_t j = 0; j < location->line_count; j++) {
            uint32_t name = function_name(source, location_lines(source, i)[j].function);
            struct function function = {.name = copy_string(copier, name)};
            copier->lines[j] = (struct line){profile_function(difference->sum, &function)};
        }
        copier->locations[i] =
            profile_location(difference->sum, PROFILE_NONE, 0, copier->lines, location->line_count);
    }
}

static int add_side(struct difference *difference, struct copier *copier, enum side side) {
    const struct profile *source = copier->source;
    _cleanup_(freep) int64_t *values = calloc(source->type_count + 1, sizeof *values);
    if (!values)
        return -ENOMEM;
    line_up_names(difference, copier);
    /* These differ from run to run, and would keep like samples apart. */
    uint32_t pid = profile_string(difference->sum, "pid");
    uint32_t tid = profile_string(difference->sum, "tid");
    for (size_t i = 0; i < source->sample_count; i++) {
        for (size_t j = 0; j < source->type_count; j++) {
            int64_t value = sample_values(source, i)[j];
            values[j] = side == SIDE_AFTER ? value : -MAX(value, -INT64_MAX);
        }
        size_t count = remove_label(copier->labels, copy_labels(copier, i), pid);
        count = remove_label(copier->labels, count, tid);
        profile_add_sample(difference->sum, copier->frames, copy_frames(copier, i), copier->labels,
                           count, values);
    }
    return 0;
}

static int without_zeros(const struct profile *source, struct profile **out) {
    _cleanup_(profile_freep) struct profile *target = profile_new();
    _cleanup_(copier_done) struct copier copier = {0};
    if (!target || copier_init(&copier, target, source, 0) < 0)
        return -ENOMEM;
    copy_header(&copier);
    copy_mappings(&copier);
    for (size_t i = 0; i < source->sample_count; i++) {
        bool changed = false;
        for (size_t j = 0; j < source->type_count; j++)
            changed |= sample_values(source, i)[j] != 0;
        if (changed)
            profile_add_sample(target, copier.frames, copy_frames(&copier, i), copier.labels,
                               copy_labels(&copier, i), sample_values(source, i));
    }
    if (copy_comments(&copier) < 0 || profile_status(target) < 0)
        return -ENOMEM;
    *out = TAKE_PTR(target);
    return 0;
}

int profile_diff(const struct profile *before, const struct profile *after, struct error *error,
                 struct profile **out) {
    _cleanup_(difference_done) struct difference difference = {
        .sum = profile_new(),
        .sides = calloc(before->mapping_count + after->mapping_count + 1, 1),
    };
    _cleanup_(copier_done) struct copier old = {0}, new = {0};
    struct profile *sum = difference.sum;
    if (!sum || !difference.sides || copier_init(&old, sum, before, 0) < 0 ||
        copier_init(&new, sum, after, 0) < 0)
        return -ENOMEM;
    int r = check_types(before, after, error);
    if (r < 0)
        return r;

    copy_header(&new);
    /* The change between two snapshots covers the time between them. */
    if (after->duration_ns == 0 && before->time_ns > 0 && after->time_ns > before->time_ns) {
        sum->time_ns = before->time_ns;
        sum->duration_ns = after->time_ns - before->time_ns;
    }
    if (line_up_mappings(&difference, &new, SIDE_AFTER) < 0 ||
        line_up_mappings(&difference, &old, SIDE_BEFORE) < 0 ||
        add_side(&difference, &new, SIDE_AFTER) < 0 ||
        add_side(&difference, &old, SIDE_BEFORE) < 0 || copy_comments(&new) < 0)
        return -ENOMEM;
    return without_zeros(sum, out);
}

int profile_merge_process(struct profile *target, const struct profile *source, pid_t pid,
                          const char *name, struct error *error) {
    const struct merge_label labels[] = {{"pid", NULL, pid}, {"process", name}};
    return profile_merge(target, source, labels, ELEMENTSOF(labels), error);
}
