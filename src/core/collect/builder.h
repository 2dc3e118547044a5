/* Turns stacks of this process's frames into the samples of a profile. Our threads. */
#pragma once

#include "core/collect/event.h"
#include "core/procfs/objects.h"
#include "lib/profile/profile.h"

struct builder {
    struct profile *profile;
    struct objects objects;
    bool keeps_own_frames, failed;
    uint32_t last_sample; /* the position of the sample that was last added to */

    /* The location of each frame seen so far. */
    struct located_frame *located;
    size_t located_count, located_capacity;
    struct hash_index index;
};

/* Starts a profile that has the mappings of the loaded objects, and no types yet. */
int builder_init(struct builder *builder, bool keeps_own_frames);
void builder_done(struct builder *builder);

/* Both add a sample, and return whether its stack is cut. An address that holds no code cuts it. */
bool builder_add_stack(struct builder *builder, const uint64_t *frames, size_t count,
                       const int64_t *values);
bool builder_add_origin(struct builder *builder, const struct origin *origin,
                        const int64_t *values);

/* Hands the profile over. -ENOMEM if anything could not be added to it. */
int builder_finish(struct builder *builder, struct profile **out);
