#include "core/collect/stacks.h"

#define WHOLE_STACKS_SIZE_MAX (STACKS_SIZE_MAX / 4 * 3)
#define SHORT_FRAMES 8

/* Followed by the frames and the labels. All that follows the values is the key. */
struct entry {
    int64_t values[2];
    pid_t tid;
    uint16_t frame_count, labels_size;
    uint64_t end;
    char thread_name[THREAD_NAME_SIZE];
    uint64_t frames[];
};

#define KEY_OFFSET offsetof(struct entry, tid)

static size_t entry_size(size_t frame_count, size_t labels_size) {
    return sizeof(struct entry) + frame_count * sizeof(uint64_t) + roundup(labels_size, 8);
}

void stacks_done(struct stacks *stacks) {
    buffer_done(&stacks->entries);
    hash_index_done(&stacks->index);
    *stacks = (struct stacks){0};
}

/* The entry for the stack. It is added if that keeps the table within the limit. */
static struct entry *intern(struct stacks *stacks, const struct stack *stack, size_t limit) {
    /* Written past the end, where it stays if it is new. */
    size_t size = entry_size(stack->frame_count, stack->labels_size), used = stacks->entries.size;
    struct entry *entry = (struct entry *)buffer_reserve(&stacks->entries, size);
    stacks->entries.failed = false;
    if (!entry)
        return NULL;
    memset(entry, 0, size);
    entry->tid = stack->tid;
    entry->frame_count = stack->frame_count;
    entry->labels_size = stack->labels_size;
    entry->end = stack->end;
    if (stack->thread_name)
        memcpy(entry->thread_name, stack->thread_name,
               strnlen(stack->thread_name, THREAD_NAME_SIZE - 1));
    if (stack->frame_count > 0)
        memcpy(entry->frames, stack->frames, stack->frame_count * sizeof *entry->frames);
    if (stack->labels_size > 0)
        memcpy(entry->frames + stack->frame_count, stack->labels, stack->labels_size);

    const char *key = (const char *)entry + KEY_OFFSET;
    uint64_t hash = hash_bytes(0, key, size - KEY_OFFSET);
    size_t cursor = 0;
    for (uint32_t at; (at = hash_index_next(&stacks->index, hash, &cursor)) != HASH_NONE;)
        if (memcmp(stacks->entries.data + at + KEY_OFFSET, key, size - KEY_OFFSET) == 0)
            return (struct entry *)(stacks->entries.data + at);

    if (used + size > limit || hash_index_add(&stacks->index, hash, used) < 0)
        return NULL;
    buffer_commit(&stacks->entries, size);
    return entry;
}

void stacks_add(struct stacks *stacks, const struct stack *stack, const int64_t values[2]) {
    struct entry *entry = intern(stacks, stack, WHOLE_STACKS_SIZE_MAX);
    if (!entry) {
        struct stack shortened = {stack->frames, MIN(stack->frame_count, SHORT_FRAMES),
                                  stack->frame_count > SHORT_FRAMES ? STACK_CUT : stack->end};
        stacks->shortened = true;
        entry = intern(stacks, &shortened, STACKS_SIZE_MAX - 8 * KIB);
    }
    int64_t *sums = entry ? entry->values : stacks->lost;
    sums[0] = add_saturated(sums[0], values[0]);
    sums[1] = add_saturated(sums[1], values[1]);
}

bool stacks_next(const struct stacks *stacks, size_t *cursor, struct stack *stack,
                 int64_t values[2]) {
    if (*cursor >= stacks->entries.size)
        return false;
    const struct entry *entry = (const struct entry *)(stacks->entries.data + *cursor);
    *stack = (struct stack){entry->frames,      entry->frame_count,
                            entry->end,         entry->tid,
                            entry->thread_name, (const char *)(entry->frames + entry->frame_count),
                            entry->labels_size};
    memcpy(values, entry->values, sizeof entry->values);
    *cursor += entry_size(entry->frame_count, entry->labels_size);
    return true;
}
