#include "lib/profile/view.h"

#include <errno.h>

enum kind {
    KIND_NATIVE,
    KIND_PLUMBING,
    KIND_PYTHON,
};

/* What a path is to the profile. */
enum role {
    ROLE_NONE,
    ROLE_INTERPRETER,
    ROLE_HOST, /* a program with the interpreter linked in, and functions of its own */
};

static bool is_python_mapping(const struct profile *profile, uint32_t mapping) {
    return streq(profile_text(profile, profile->mappings[mapping].path), PYTHON_MAPPING);
}

bool location_is_python(const struct profile *profile, uint32_t location) {
    uint32_t mapping = profile->locations[location].mapping;
    return mapping != PROFILE_NONE && is_python_mapping(profile, mapping);
}

void copy_native_mappings(struct copier *copier) {
    for (size_t i = 0; i < copier->source->mapping_count; i++)
        if (!is_python_mapping(copier->source, i))
            copy_mapping(copier, i);
}

static enum role role_of(const char *path) {
    const char *name = basename(path);
    return startswith(name, "python") || startswith(name, "libpython") ? ROLE_INTERPRETER
                                                                       : ROLE_HOST;
}

/* Of the function that has the frame, whatever was inlined into it. */
static const char *outer_name(const struct profile *profile, uint32_t location) {
    size_t count = profile->locations[location].line_count;
    if (count == 0)
        return "";
    uint32_t function = location_lines(profile, location)[count - 1].function;
    return profile_text(profile, function_name(profile, function));
}

static bool is_plumbing(enum role role, const char *name) {
    /* The line that happens to set off a garbage collection is not what makes it slow. */
    if (streq(name, "gc_collect_main") || streq(name, "_PyGC_Collect"))
        return false;
    return role == ROLE_INTERPRETER ||
           (role == ROLE_HOST && (startswith(name, "Py") || startswith(name, "_Py")));
}

int location_kinds_init(struct location_kinds *kinds, const struct profile *profile) {
    *kinds = (struct location_kinds){0};
    _cleanup_(freep) uint8_t *roles = NULL; /* of each string */
    for (size_t i = 0; i < profile->mapping_count; i++) {
        if (!is_python_mapping(profile, i))
            continue;
        if (!roles && !(roles = calloc(profile->string_count, 1)))
            return -ENOMEM;
        uint32_t path = profile->mappings[i].build_id;
        roles[path] = path ? role_of(profile_text(profile, path)) : ROLE_NONE;
    }
    if (!roles)
        return 0;
    kinds->kinds = calloc(profile->location_count + 1, 1);
    if (!kinds->kinds)
        return -ENOMEM;
    for (size_t i = 0; i < profile->location_count; i++) {
        uint32_t mapping = profile->locations[i].mapping;
        if (mapping == PROFILE_NONE)
            continue;
        if (is_python_mapping(profile, mapping))
            kinds->kinds[i] = KIND_PYTHON;
        else if (is_plumbing(roles[profile->mappings[mapping].path], outer_name(profile, i)))
            kinds->kinds[i] = KIND_PLUMBING;
    }
    return 0;
}

void location_kinds_done(struct location_kinds *kinds) {
    free(TAKE_PTR(kinds->kinds));
}

bool sample_has_python(const struct location_kinds *kinds, const struct profile *profile,
                       size_t sample) {
    for (size_t i = 0; kinds->kinds && i < profile->samples[sample].frame_count; i++)
        if (kinds->kinds[sample_frames(profile, sample)[i]] == KIND_PYTHON)
            return true;
    return false;
}

bool view_shows(enum view view, const struct location_kinds *kinds, uint32_t location) {
    enum kind kind = kinds->kinds ? kinds->kinds[location] : KIND_NATIVE;
    if (view == VIEW_MIXED)
        return kind != KIND_PLUMBING;
    return (kind == KIND_PYTHON) == (view == VIEW_PYTHON);
}

/* Such as [lost], which says more than FRAME_NATIVE would. */
static bool is_marker_alone(const struct profile *profile, size_t sample) {
    return profile->samples[sample].frame_count == 1 &&
           outer_name(profile, sample_frames(profile, sample)[0])[0] == '[';
}

/* Fills copier->frames, and returns how many there are. */
static size_t copy_shown_frames(struct copier *copier, const struct location_kinds *kinds,
                                enum view view, size_t sample) {
    const struct profile *source = copier->source;
    size_t count = 0;
    if (sample_has_python(kinds, source, sample)) {
        const uint32_t *frames = sample_frames(source, sample);
        for (size_t i = 0; i < source->samples[sample].frame_count; i++)
            if (view_shows(view, kinds, frames[i]))
                copier->frames[count++] = copy_location(copier, frames[i]);
    } else if (view != VIEW_PYTHON || is_marker_alone(source, sample)) {
        return copy_frames(copier, sample);
    }
    if (count == 0)
        copier->frames[count++] = profile_named_location(
            copier->target, view == VIEW_PYTHON ? FRAME_NATIVE : FRAME_STRIPPED);
    return count;
}

int profile_view(const struct profile *source, enum view view, struct profile **out) {
    _cleanup_(location_kinds_done) struct location_kinds kinds = {0};
    int r = profile_status(source) ?: location_kinds_init(&kinds, source);
    if (r < 0 || (!kinds.kinds && view != VIEW_PYTHON))
        return r;

    _cleanup_(profile_freep) struct profile *target = profile_new();
    _cleanup_(copier_done) struct copier copier = {0};
    if (!target || copier_init(&copier, target, source, 0) < 0)
        return -ENOMEM;
    copy_header(&copier);
    copy_native_mappings(&copier);
    for (size_t i = 0; i < source->sample_count; i++) {
        size_t count = copy_shown_frames(&copier, &kinds, view, i);
        uint32_t added = profile_add_sample(target, copier.frames, count, copier.labels,
                                            copy_labels(&copier, i), sample_values(source, i));
        copy_moments(&copier, i, added);
    }
    return copier_replace(&copier, &target, out);
}

int profile_reduce_to_view(struct profile **profile, enum view view) {
    return profile_view(*profile, view, profile);
}
