#include "lib/frames/builder.h"

#include "base/array.h"
#include "lib/frames/interpreted.h"

/* The thread's name and id, the program's labels, and those that a source adds. */
#define SAMPLE_LABELS_MAX (2 + EVENT_LABELS_SIZE / 4)

#define NO_CODE (PROFILE_NONE - 1)

struct located_frame {
    uint64_t frame;
    uint32_t location; /* or NO_CODE */
};

static uint32_t add_mapping(struct profile *profile, const struct symbol_module *module) {
    struct mapping mapping = {module->start, module->limit, module->offset,
                              profile_string(profile, module->path),
                              profile_string(profile, module->build_id)};
    return profile_mapping(profile, &mapping);
}

int builder_start(struct builder *builder) {
    builder->profile = profile_new();
    if (!builder->profile)
        return -ENOMEM;
    for (size_t i = 0; i < builder->objects.module_count; i++)
        if (builder->objects.modules[i].header != 0)
            add_mapping(builder->profile, &builder->objects.modules[i]);
    return 0;
}

void builder_done(struct builder *builder) {
    profile_free(builder->profile);
    objects_done(&builder->objects);
    free(builder->located);
    hash_index_done(&builder->index);
}

/* For code that the loader did not load, such as a JIT's. */
static uint32_t add_range(struct profile *profile, const struct code_range *range, uint16_t tag) {
    struct symbol_module module = {"[anon]", "", range->start, range->end, range->offset};
    if (tag != 0 && tag != TAG_NO_OBJECT && tag != TAG_GENERATED)
        return PROFILE_NONE;
    if (tag == 0 && range->path[0] == '/')
        module.path = range->path;
    return add_mapping(profile, &module);
}

static uint32_t locate_native(struct builder *builder, uint64_t frame) {
    const struct objects *objects = &builder->objects;
    const struct symbol_module *module = objects_find_module(objects, frame);
    const struct code_range *range = objects_find_range(objects, frame_address(frame));
    /* Such code is often gone by now, and was real all the same. The offset keeps the nameless
     * frames of two such pages apart. */
    uint64_t page = frame_address(frame) & -(uint64_t)4096;
    const struct code_range vanished = {
        .start = page, .end = page + 4096, .offset = page, .path = ""};
    if (!range && frame_tag(frame) == TAG_GENERATED)
        range = &vanished;
    uint32_t mapping = PROFILE_NONE;
    if (module)
        mapping = add_mapping(builder->profile, module);
    else if (range)
        mapping = add_range(builder->profile, range, frame_tag(frame));
    else if (objects->range_count > 0)
        return NO_CODE;
    return profile_location(builder->profile, mapping, frame_address(frame), NULL, 0);
}

static uint32_t locate(struct builder *builder, uint64_t frame) {
    switch (frame_type(frame)) {
    case FRAME_TYPE_NATIVE:
        return locate_native(builder, frame);
    case FRAME_TYPE_MARKER:
        /* A file may hold any number. */
        if (frame_address(frame) >= MARKER_COUNT)
            return NO_CODE;
        return profile_named_location(builder->profile, marker_name(frame_marker(frame)));
    case FRAME_TYPE_INTERPRETED:
        builder->has_unnamed |= frame_function(frame) == FUNCTION_UNNAMED;
        return interpreted_locate(&builder->objects, frame, builder->profile);
    case FRAME_TYPE_FOLDED:
        break;
    }
    return NO_CODE;
}

static uint32_t find_location(struct builder *builder, uint64_t frame) {
    uint64_t hash = hash_mix(0, frame);
    size_t cursor = 0, count = builder->located_count;
    for (uint32_t i; (i = hash_index_next(&builder->index, hash, &cursor)) != HASH_NONE;)
        if (builder->located[i].frame == frame)
            return builder->located[i].location;

    uint32_t location = locate(builder, frame);
    if (ARRAY_RESERVE(builder->located, builder->located_capacity, count + 1) < 0 ||
        hash_index_add(&builder->index, hash, count) < 0)
        builder->failed = true;
    else
        builder->located[builder->located_count++] = (struct located_frame){frame, location};
    return location;
}

static bool is_own_frame(const struct builder *builder, uint64_t frame) {
    struct address_range own = builder->objects.own_code;
    return frame_type(frame) == FRAME_TYPE_NATIVE && frame_address(frame) >= own.start &&
           frame_address(frame) < own.end;
}

/* Whether the walk got to the end, and found a loaded object there. */
static bool is_rooted(const struct objects *objects, const uint64_t *frames, size_t count) {
    uint64_t root = frames[count - 1];
    return frame_type(root) == FRAME_TYPE_NATIVE && objects_find_module(objects, root);
}

/* An address that holds no code is mostly a wrong guess at a frame pointer. But a JIT's code may be
 * gone by now, as all of node's is when it exits. We believe that of the leaf, which is no guess,
 * and of frames that led on to the root. */
static uint32_t locate_in_stack(struct builder *builder, const uint64_t *frames, size_t count,
                                size_t position) {
    uint64_t frame = frames[position];
    uint32_t location = find_location(builder, frame);
    if (location != NO_CODE || (frame_tag(frame) != 0 && frame_tag(frame) != TAG_NO_OBJECT) ||
        (position > 0 && !is_rooted(&builder->objects, frames, count)))
        return location;
    return find_location(builder, frame_address(frame) | (uint64_t)TAG_GENERATED << ADDRESS_BITS);
}

static bool add_sample(struct builder *builder, const uint64_t *folded, size_t folded_count,
                       const struct label *labels, size_t label_count, const int64_t *values) {
    uint64_t frames[MIXED_FRAMES_MAX + 1];
    size_t frame_count = interpreted_unfold(&builder->objects, folded, folded_count, frames);
    uint32_t locations[MIXED_FRAMES_MAX + 2];
    size_t count = 0;
    bool is_cut = false, lacks_interpreted = false;
    for (size_t i = 0; i < frame_count; i++) {
        /* Interpreted frames were not found through the native ones, so they outlast a cut. */
        if (frame_type(frames[i]) == FRAME_TYPE_INTERPRETED) {
            locations[count++] = find_location(builder, frames[i]);
            lacks_interpreted |= frame_function(frames[i]) == FUNCTION_CUT;
        } else if (!is_cut && (builder->keeps_own_frames || !is_own_frame(builder, frames[i]))) {
            uint32_t location = locate_in_stack(builder, frames, frame_count, i);
            is_cut = frames[i] == MARKER_FRAME(MARKER_CUT) || location == NO_CODE;
            if (!is_cut)
                locations[count++] = location;
        }
    }
    is_cut |= count == 0;
    if (is_cut)
        locations[count++] = find_location(builder, MARKER_FRAME(MARKER_CUT));
    builder->last_sample =
        profile_add_sample(builder->profile, locations, count, labels, label_count, values);
    return is_cut || lacks_interpreted;
}

static size_t make_labels(struct profile *profile, const struct sample_thread *thread,
                          struct label *labels) {
    size_t count = 0;
    if (thread->tid != 0) {
        if (thread->name[0])
            labels[count++] = (struct label){profile_string(profile, "thread"),
                                             profile_string(profile, thread->name)};
        labels[count++] = (struct label){profile_string(profile, "tid"), .number = thread->tid};
    }
    for (size_t at = 0; at < thread->labels_size && count < SAMPLE_LABELS_MAX;) {
        const char *key = thread->labels + at, *value = key + strlen(key) + 1;
        labels[count++] =
            (struct label){profile_string(profile, key), profile_string(profile, value)};
        at += strlen(key) + 1 + strlen(value) + 1;
    }
    return count;
}

bool builder_add_stack(struct builder *builder, const uint64_t *frames, size_t count,
                       const int64_t *values) {
    return add_sample(builder, frames, count, NULL, 0, values);
}

bool builder_add_labelled(struct builder *builder, const uint64_t *frames, size_t count,
                          const struct sample_thread *thread, const int64_t *values) {
    struct label labels[SAMPLE_LABELS_MAX];
    size_t label_count = make_labels(builder->profile, thread, labels);
    return add_sample(builder, frames, count, labels, label_count, values);
}

int builder_finish(struct builder *builder, struct profile **out) {
    interpreted_describe(&builder->objects, builder->profile);
    if (builder->has_unnamed)
        profile_comment(builder->profile, "Warning: the table of Python functions is full; those "
                                          "that came later are shown as " FRAME_UNNAMED);
    int r = builder->failed ? -ENOMEM : profile_status(builder->profile);
    if (r == 0)
        *out = TAKE_PTR(builder->profile);
    return r;
}
