#include "preload/heap/hook.h"

#include "base/hash.h"
#include "preload/heap/builtin.h"
#include "preload/heap/maths.h"
#include "preload/heap/peak.h"
#include "preload/heap/shared.h"
#include "preload/heap/totals.h"
#include "preload/sampler/remember.h"
#include "preload/sampler/sample.h"
#include "preload/unwind/modules.h"

/* As deep as jemalloc's own stacks. */
#define LARGE_FRAMES_MAX 128

THREAD_LOCAL size_t hook_request_size;

static double mean_interval;

int hook_init(uint64_t sample_bytes) {
    mean_interval = (double)sample_bytes;
    return totals_init();
}

static bool is_allocator_frame(uint64_t frame) {
    const struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    uintptr_t address = frame_address(frame);
    return (address >= OWN_CODE_START && address < OWN_CODE_END) ||
           (address >= jemalloc->code_start && address < jemalloc->code_end);
}

static double chance_of_sample(size_t size) {
    return 1 - maths_exp(-(double)size / mean_interval);
}

/* A sample stands for as many blocks as the inverse of its chance. */
static void count_sample(struct stack_total *total, const uint64_t *frames, size_t count,
                         size_t size) {
    double objects = 1 / chance_of_sample(size);
    remember_allocation(frames, count, objects, objects * (double)size);
    total->objects += (uint64_t)(objects * TOTALS_OBJECT_UNIT + 0.5);
    total->bytes += (uint64_t)(objects * (double)size + 0.5);
}

static size_t walk_from_caller(uint64_t *frames, size_t capacity) {
    struct walk walk;
    enum walk_end end = sample_walk_here(&walk, frames, capacity);
    size_t count = 0;
    for (size_t i = 0; i < walk.count; i++)
        if (!is_allocator_frame(frames[i]))
            frames[count++] = frames[i];
    /* This function's own frame was dropped, so there is room. */
    if (end != WALK_COMPLETE || count == 0)
        frames[count++] = HEAP_FRAME_CUT;
    return count;
}

void hook_backtrace(void **vector, unsigned *count, unsigned capacity) {
    uint64_t *frames = (uint64_t *)vector;
    if (working_for_us) {
        frames[0] = HEAP_FRAME_OURS;
        *count = 1;
        return;
    }
    *count = walk_from_caller(frames, capacity);
    struct stack_total *total = totals_find(frames, *count);

    if (!allocator_choice.jemalloc.is_builtin) {
        size_t size = shared_request_size(frames[0]);
        double objects = size ? 1 / chance_of_sample(size) : 1;
        remember_allocation(frames, *count, objects, size ? objects * (double)size : mean_interval);
        /* It keeps every stack that it is given for ever, so it gets only those of the table. */
        *count = total->frame_count;
        memcpy(frames, total->frames, *count * sizeof *frames);
        peak_note_sample(size);
        return;
    }
    count_sample(total, frames, *count, builtin_block_size(hook_request_size));
    peak_note_sample(hook_request_size);
}

const struct stack_total *hook_sample_large(size_t size) {
    static THREAD_LOCAL uint64_t draws;
    uint64_t random = hash_mix(hash_mix((uintptr_t)&draws, ++draws), size);
    if ((double)(random >> 11) * 0x1p-53 >= chance_of_sample(size))
        return NULL;
    uint64_t frames[LARGE_FRAMES_MAX];
    size_t count = walk_from_caller(frames, ELEMENTSOF(frames));
    struct stack_total *total = totals_find_large(frames, count);
    count_sample(total, frames, count, size);
    return total;
}
