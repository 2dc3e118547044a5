#include "core/collect/sums.h"

#include <errno.h>

#include "base/array.h"

/* The rest of the room is for shortened stacks, of so many frames. */
#define WHOLE_STACKS_SIZE_MAX (SUMS_SIZE_MAX / 4 * 3)
#define SHORT_FRAMES 8

void sums_done(struct sums *sums) {
    for (size_t i = 0; i < sums->count; i++) {
        stack_unref(sums->items[i].origin.stack);
        labels_unref(sums->items[i].origin.labels);
    }
    free(sums->items);
    hash_index_done(&sums->index);
    *sums = (struct sums){0};
}

/* The sum for the origin. It is added if that keeps the table within the limit. */
static struct sum *find_or_add(struct sums *sums, const struct origin *origin, size_t limit) {
    if (!origin->stack)
        return NULL;
    uint64_t hash = hash_bytes(0, origin, sizeof *origin);
    size_t cursor = 0;
    for (uint32_t i; (i = hash_index_next(&sums->index, hash, &cursor)) != HASH_NONE;)
        if (memcmp(&sums->items[i].origin, origin, sizeof *origin) == 0)
            return &sums->items[i];

    size_t size = sizeof(struct sum) + sizeof(struct stored) + origin->stack->stored.size +
                  labels_size(origin->labels);
    if (sums->size + size > limit ||
        ARRAY_RESERVE(sums->items, sums->capacity, sums->count + 1) < 0 ||
        hash_index_add(&sums->index, hash, sums->count) < 0)
        return NULL;
    sums->size += size;
    stack_ref(origin->stack);
    labels_ref(origin->labels);
    sums->items[sums->count] = (struct sum){*origin};
    return &sums->items[sums->count++];
}

static struct stack *shorten(struct stack *stack) {
    if (stack_depth(stack) <= SHORT_FRAMES)
        return stack_ref(stack);
    uint64_t frames[SHORT_FRAMES + 1] = {[SHORT_FRAMES] = MARKER_FRAME(MARKER_CUT)};
    memcpy(frames, stack->frames, SHORT_FRAMES * sizeof *frames);
    return stack_intern(frames, ELEMENTSOF(frames));
}

uint32_t sums_add(struct sums *sums, const struct origin *origin, const int64_t values[2]) {
    struct sum *sum = find_or_add(sums, origin, WHOLE_STACKS_SIZE_MAX);
    if (!sum && origin->stack) {
        _cleanup_(stack_unrefp) struct stack *stack = shorten(origin->stack);
        sums->shortened = true;
        sum = find_or_add(sums, &(struct origin){stack}, SUMS_SIZE_MAX);
    }
    int64_t *total = sum ? sum->values : sums->lost;
    total[0] = add_saturated(total[0], values[0]);
    total[1] = add_saturated(total[1], values[1]);
    return sum ? (uint32_t)(sum - sums->items) : SUM_NONE;
}

int sums_copy(const struct sums *sums, struct sums *copy) {
    *copy = (struct sums){.lost = {sums->lost[0], sums->lost[1]}, .shortened = sums->shortened};
    if (sums->count == 0)
        return 0;
    copy->items = malloc(sums->count * sizeof *sums->items);
    if (!copy->items)
        return -ENOMEM;
    memcpy(copy->items, sums->items, sums->count * sizeof *sums->items);
    copy->count = sums->count;
    return 0;
}
