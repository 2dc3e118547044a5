#include "core/collect/builder.h"

#include "core/procfs/objects.h"

int builder_init(struct builder *builder, bool keeps_own_frames) {
    *builder = (struct builder){.keeps_own_frames = keeps_own_frames};
    return objects_init(&builder->objects) ?: builder_start(builder);
}

bool builder_add_origin(struct builder *builder, const struct origin *origin,
                        const int64_t *values) {
    struct sample_thread thread = {origin->tid, origin->thread_name,
                                   origin->labels ? origin->labels->text : NULL,
                                   labels_size(origin->labels)};
    return builder_add_labelled(builder, origin->stack->frames, stack_depth(origin->stack), &thread,
                                values);
}
