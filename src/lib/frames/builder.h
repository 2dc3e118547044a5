/* Turns stacks of a process's frames into the samples of a profile. Our threads. */
#pragma once

#include "lib/frames/objects.h"
#include "lib/profile/profile.h"

struct builder {
    struct profile *profile;
    struct objects objects;
    bool keeps_own_frames, has_unnamed, failed;
    uint32_t last_sample; /* the position of the sample that was last added to */

    /* The location of each frame seen so far. */
    struct located_frame *located;
    size_t located_count, located_capacity;
    struct hash_index index;
};

struct sample_thread {
    int64_t tid; /* 0 leaves out the id and the name */
    const char *name;
    const char *labels; /* pairs of "key\0value\0" */
    size_t labels_size;
};

/* For a builder that has its objects: starts a profile with their mappings, and no types yet. */
int builder_start(struct builder *builder);
void builder_done(struct builder *builder);

/* Both add a sample, and return whether its stack is cut. An address that held no code cuts it. */
bool builder_add_stack(struct builder *builder, const uint64_t *frames, size_t count,
                       const int64_t *values);
bool builder_add_labelled(struct builder *builder, const uint64_t *frames, size_t count,
                          const struct sample_thread *thread, const int64_t *values);

/* Hands the profile over. -ENOMEM if anything could not be added to it. */
int builder_finish(struct builder *builder, struct profile **out);
