/* A builder for the frames of this process. Our threads. */
#pragma once

#include "core/collect/event.h"
#include "lib/frames/builder.h"

int builder_init(struct builder *builder, bool keeps_own_frames);

/* Adds a sample, and returns whether its stack is cut. */
bool builder_add_origin(struct builder *builder, const struct origin *origin,
                        const int64_t *values);
