#include "preload/heap/hook.h"

#include "preload/heap/builtin.h"
#include "preload/heap/maths.h"
#include "preload/heap/peak.h"
#include "preload/heap/shared.h"
#include "preload/heap/totals.h"
#include "preload/sampler/sample.h"
#include "preload/unwind/modules.h"

THREAD_LOCAL size_t hook_request_size;
static THREAD_LOCAL struct stack_total *unsettled;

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

/* A block of this size is sampled with chance 1 - exp(-size / interval), so it stands for the
 * inverse of that many. */
static void count_sample(struct stack_total *total) {
    double size = (double)builtin_block_size(hook_request_size), ratio = size / mean_interval;
    double objects = 1 / (1 - maths_exp(-ratio));
    total->objects += (uint64_t)(objects * TOTALS_OBJECT_UNIT + 0.5);
    total->bytes += (uint64_t)(objects * size + 0.5);
}

void hook_settle(bool succeeded) {
    struct stack_total *total = TAKE_PTR(unsettled);
    if (total && succeeded)
        count_sample(total);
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
        /* It keeps every stack that it is given for ever, so it gets only those of the table. */
        *count = total->frame_count;
        memcpy(frames, total->frames, *count * sizeof *frames);
        peak_note_sample(shared_request_size(frames[0]));
        return;
    }
    if (hook_request_size < HOOK_LARGE_SIZE)
        count_sample(total);
    else
        unsettled = total;
    peak_note_sample(hook_request_size);
}
