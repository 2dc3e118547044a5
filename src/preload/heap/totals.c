#include "preload/heap/totals.h"

#include "base/hash.h"
#include "base/sys.h"

#define WHOLE_STACKS_MAX 40000
#define STACKS_MAX 50000
#define INDEX_SIZE 65536
#define SHORT_FRAMES 4
#define WHOLE_FRAMES_MAX (2 * MIB)
#define FRAMES_MAX (WHOLE_FRAMES_MAX + (size_t)STACKS_MAX * (SHORT_FRAMES + 1))

static struct {
    _Atomic uint16_t index[INDEX_SIZE]; /* positions in stacks; 0 is free */
    struct stack_total stacks[STACKS_MAX];
    uint64_t frames[FRAMES_MAX];
} * table;

static _Atomic size_t stack_count = 1, frames_used;
static atomic_bool overflowed;

static const uint64_t only_cut[] = {HEAP_FRAME_CUT};

int totals_init(void) {
    table = pages_map(sizeof *table);
    return table ? 0 : -ENOMEM;
}

/* The old value of the counter, or SIZE_MAX if adding would take it past the limit. */
static size_t claim(_Atomic size_t *counter, size_t amount, size_t limit) {
    size_t old = *counter;
    do {
        if (old + amount > limit)
            return SIZE_MAX;
    } while (!atomic_compare_exchange_weak(counter, &old, old + amount));
    return old;
}

static uint16_t add(const uint64_t *frames, size_t count, uint32_t hash, bool whole) {
    size_t stacks_max = whole ? WHOLE_STACKS_MAX : STACKS_MAX;
    if (stack_count >= stacks_max)
        return 0;
    size_t first = claim(&frames_used, count, whole ? WHOLE_FRAMES_MAX : FRAMES_MAX);
    size_t position = first == SIZE_MAX ? SIZE_MAX : claim(&stack_count, 1, stacks_max);
    if (position == SIZE_MAX)
        return 0;
    struct stack_total *stack = &table->stacks[position];
    stack->frames = memcpy(table->frames + first, frames, count * sizeof *frames);
    stack->frame_count = count;
    stack->hash = hash;
    return position;
}

static struct stack_total *intern(const uint64_t *frames, size_t count, bool whole) {
    uint32_t hash = hash_bytes(0, frames, count * sizeof *frames);
    uint16_t added = 0;
    for (size_t i = hash % INDEX_SIZE;; i = (i + 1) % INDEX_SIZE) {
        uint16_t position = table->index[i];
        if (position == 0) {
            if (added == 0 && (added = add(frames, count, hash, whole)) == 0)
                return NULL;
            if (atomic_compare_exchange_strong(&table->index[i], &position, added))
                return &table->stacks[added];
        }
        struct stack_total *stack = &table->stacks[position];
        if (stack->hash == hash && stack->frame_count == count &&
            memcmp(stack->frames, frames, count * sizeof *frames) == 0)
            return stack;
    }
}

struct stack_total *totals_find(const uint64_t *frames, size_t count) {
    struct stack_total *rest = &table->stacks[0], *stack = intern(frames, count, true);
    if (stack)
        return stack;
    overflowed = true;

    uint64_t shortened[SHORT_FRAMES + 1];
    count = MIN(count - (frames[count - 1] == HEAP_FRAME_CUT), SHORT_FRAMES);
    memcpy(shortened, frames, count * sizeof *frames);
    shortened[count] = HEAP_FRAME_CUT;
    stack = intern(shortened, count + 1, false);
    if (stack)
        return stack;
    rest->frames = only_cut;
    rest->frame_count = 1;
    return rest;
}

bool totals_next(size_t *cursor, struct heap_total *total) {
    while (*cursor < stack_count) {
        const struct stack_total *stack = &table->stacks[(*cursor)++];
        /* An entry with no bytes may be half written. */
        int64_t bytes = (int64_t)stack->bytes;
        if (bytes == 0)
            continue;
        uint64_t objects = (stack->objects + TOTALS_OBJECT_UNIT / 2) / TOTALS_OBJECT_UNIT;
        *total = (struct heap_total){stack->frames, stack->frame_count, (int64_t)objects, bytes};
        return true;
    }
    return false;
}

bool totals_overflowed(void) {
    return overflowed;
}

void totals_reset(void) {
    for (size_t i = 0; i < stack_count; i++)
        table->stacks[i].objects = table->stacks[i].bytes = 0;
}

void totals_after_fork(void) {
    if (stack_count == 1)
        return;
    /* Locks on memory, which would make this fail, are not inherited. */
    sys_call(SYS_madvise, table, sizeof *table, MADV_DONTNEED);
    stack_count = 1;
    frames_used = 0;
    overflowed = false;
}
