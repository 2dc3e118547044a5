#include "preload/heap/hook.h"

#include "preload/heap/builtin.h"
#include "preload/heap/countdown.h"
#include "preload/heap/large_table.h"
#include "preload/heap/peak.h"
#include "preload/heap/pymalloc.h"
#include "preload/heap/shared.h"
#include "preload/heap/totals.h"
#include "preload/interpreter/table.h"
#include "preload/sampler/remember.h"
#include "preload/sampler/sample.h"
#include "preload/unwind/modules.h"

/* As deep as jemalloc's own stacks. */
#define OWN_FRAMES_MAX 128

THREAD_LOCAL size_t hook_request_size;

static bool is_allocator_frame(uint64_t frame) {
    const struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    if (frame_type(frame) != FRAME_TYPE_NATIVE)
        return false;
    uintptr_t address = frame_address(frame);
    return (address >= OWN_CODE_START && address < OWN_CODE_END) ||
           (address >= jemalloc->code_start && address < jemalloc->code_end);
}

static void add_to_total(struct stack_total *total, double objects, double bytes) {
    total->objects += (uint64_t)(objects * TOTALS_OBJECT_UNIT + 0.5);
    total->bytes += (uint64_t)(bytes + 0.5);
}

static void count_sample(struct stack_total *total, const uint64_t *frames, size_t count,
                         size_t size) {
    double objects = countdown_weight(size);
    remember_allocation(frames, count, objects, objects * (double)size);
    add_to_total(total, objects, objects * (double)size);
}

size_t hook_walk(uint64_t *frames, size_t capacity) {
    _cleanup_(mixer_releasep) struct mixer *mixer = NULL;
    struct mixed_stack stack = sample_mix_here(frames, capacity, &mixer);
    size_t count = 0;
    for (size_t i = 0; i < stack.count; i++)
        if (!is_allocator_frame(stack.frames[i]))
            stack.frames[count++] = stack.frames[i];
    /* This function's own frame was dropped, so there is room. */
    if (stack.is_cut || count == 0)
        stack.frames[count++] = HEAP_FRAME_CUT;
    if (mixer) {
        count = table_fold(stack.frames, count, capacity);
        memcpy(frames, stack.frames, count * sizeof *frames);
    }
    return count;
}

void hook_backtrace(void **vector, unsigned *count, unsigned capacity) {
    uint64_t *frames = (uint64_t *)vector;
    if (working_for_us) {
        frames[0] = HEAP_FRAME_OURS;
        *count = 1;
        return;
    }
    *count = hook_walk(frames, capacity);
    pymalloc_catch_up(frames, *count);
    struct stack_total *total = totals_find(frames, *count);

    if (!allocator_choice.jemalloc.is_builtin) {
        size_t size = shared_request_size(frames[0]);
        double objects = size ? countdown_weight(size) : 1;
        double bytes = size ? objects * (double)size : (double)allocator_choice.sample_bytes;
        remember_allocation(frames, *count, objects, bytes);
        if (!allocator_choice.jemalloc.keeps_totals)
            add_to_total(total, objects, bytes);
        /* It keeps every stack that it is given for ever, so it gets only those of the table. */
        *count = total->frame_count;
        memcpy(frames, total->frames, *count * sizeof *frames);
        peak_note_sample(size);
        return;
    }
    count_sample(total, frames, *count, builtin_block_size(hook_request_size));
    peak_note_sample(hook_request_size);
}

void *hook_sample(void *block, size_t size, enum block_source source) {
    if (!block)
        return NULL;
    uint64_t frames[OWN_FRAMES_MAX];
    size_t count = hook_walk(frames, ELEMENTSOF(frames));
    if (source == SOURCE_MALLOC)
        pymalloc_catch_up(frames, count);
    struct stack_total *total =
        size >= LARGE_SIZE ? totals_find_large(frames, count) : totals_find(frames, count);
    count_sample(total, frames, count, size);
    live_add(block, (struct live_block){total, size, source});
    return block;
}

struct resized {
    void *block;
    size_t size;
    enum block_source source;
};

static void sample_resized(void *context) {
    const struct resized *resized = context;
    hook_sample(resized->block, resized->size, resized->source);
}

void hook_resample(struct live_slot *old, void *block, size_t size, enum block_source source) {
    live_replace(old, sample_resized, &(struct resized){block, size, source});
}
