#include "preload/heap/totals.h"

#include "base/hash.h"
#include "base/pages.h"
#include "base/sys.h"

#define WHOLE_STACKS_MAX 40000
#define LARGE_STACKS_MAX 44000
#define STACKS_MAX 54000
#define INDEX_SIZE 65536
#define SHORT_FRAMES 4
#define WHOLE_FRAMES_MAX (2 * MIB)
#define LARGE_FRAMES_MAX (WHOLE_FRAMES_MAX + 256 * KIB)
#define FRAMES_MAX (LARGE_FRAMES_MAX + (size_t)STACKS_MAX * (SHORT_FRAMES + 1))
#define CHUNK_FRAMES (32 * KIB)

/* How full the table may be for a kind of stack to be added. */
struct room {
    size_t stacks, frames;
};

static const struct room for_whole = {WHOLE_STACKS_MAX, WHOLE_FRAMES_MAX},
                         for_large = {LARGE_STACKS_MAX, LARGE_FRAMES_MAX},
                         for_shortened = {STACKS_MAX, FRAMES_MAX};

static struct {
    _Atomic uint16_t index[INDEX_SIZE]; /* positions in stacks; 0 is free */
    struct stack_total stacks[STACKS_MAX];
} * table;

/* The frames, mapped as they are needed. A stack lies whole in the chunk where it starts. */
#define CHUNK_SIZE ((CHUNK_FRAMES + STACK_FRAMES_MAX) * sizeof(uint64_t))
static uint64_t *_Atomic chunks[FRAMES_MAX / CHUNK_FRAMES + 1];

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

/* Room for the frames of a stack, or NULL. */
static uint64_t *claim_frames(size_t count, size_t limit) {
    size_t first = count <= STACK_FRAMES_MAX ? claim(&frames_used, count, limit) : SIZE_MAX;
    if (first == SIZE_MAX)
        return NULL;
    uint64_t *_Atomic *chunk = &chunks[first / CHUNK_FRAMES];
    if (!*chunk) {
        uint64_t *none = NULL, *fresh = pages_map(CHUNK_SIZE);
        if (!fresh)
            return NULL;
        if (!atomic_compare_exchange_strong(chunk, &none, fresh))
            pages_unmap(fresh, CHUNK_SIZE);
    }
    return *chunk + first % CHUNK_FRAMES;
}

static uint16_t add(const uint64_t *frames, size_t count, uint32_t hash, struct room room) {
    if (stack_count >= room.stacks)
        return 0;
    uint64_t *copy = claim_frames(count, room.frames);
    size_t position = copy ? claim(&stack_count, 1, room.stacks) : SIZE_MAX;
    if (position == SIZE_MAX)
        return 0;
    struct stack_total *stack = &table->stacks[position];
    stack->frames = memcpy(copy, frames, count * sizeof *frames);
    stack->frame_count = count;
    stack->hash = hash;
    return position;
}

static struct stack_total *intern(const uint64_t *frames, size_t count, struct room room) {
    uint32_t hash = hash_bytes(0, frames, count * sizeof *frames);
    uint16_t added = 0;
    for (size_t i = hash % INDEX_SIZE;; i = (i + 1) % INDEX_SIZE) {
        uint16_t position = table->index[i];
        if (position == 0) {
            if (added == 0 && (added = add(frames, count, hash, room)) == 0)
                return NULL;
            if (atomic_compare_exchange_strong(&table->index[i], &position, added))
                return &table->stacks[added];
        }
        struct stack_total *stack = &table->stacks[position];
        /* Read once: a signal handler that forks just now empties the child's table. */
        const uint64_t *known = __atomic_load_n(&stack->frames, __ATOMIC_RELAXED);
        if (known && stack->hash == hash && stack->frame_count == count &&
            memcmp(known, frames, count * sizeof *frames) == 0)
            return stack;
    }
}

/* The innermost frames: an interpreter's if there are any, since its native ones say little. */
static size_t shorten(const uint64_t *frames, size_t count, uint64_t out[SHORT_FRAMES + 1]) {
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < SHORT_FRAMES; i++)
        if (frame_type(frames[i]) == FRAME_TYPE_INTERPRETED)
            out[kept++] = frames[i];
    if (kept == 0) {
        kept = MIN(count - (frames[count - 1] == HEAP_FRAME_CUT), SHORT_FRAMES);
        memcpy(out, frames, kept * sizeof *frames);
    }
    out[kept] = HEAP_FRAME_CUT;
    return kept + 1;
}

static struct stack_total *find(const uint64_t *frames, size_t count, struct room room) {
    struct stack_total *rest = &table->stacks[0], *stack = intern(frames, count, room);
    if (stack)
        return stack;
    overflowed = true;

    uint64_t shortened[SHORT_FRAMES + 1];
    stack = intern(shortened, shorten(frames, count, shortened), for_shortened);
    if (stack)
        return stack;
    rest->frames = only_cut;
    rest->frame_count = 1;
    return rest;
}

struct stack_total *totals_find(const uint64_t *frames, size_t count) {
    return find(frames, count, for_whole);
}

struct stack_total *totals_find_large(const uint64_t *frames, size_t count) {
    return find(frames, count, for_large);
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

size_t totals_count(void) {
    return stack_count;
}

bool totals_are_nearly_full(void) {
    return stack_count > WHOLE_STACKS_MAX / 16 * 15 || frames_used > WHOLE_FRAMES_MAX / 16 * 15;
}

bool totals_overflowed(void) {
    return overflowed;
}

void totals_reset(void) {
    for (size_t i = 0; i < stack_count; i++)
        table->stacks[i].objects = table->stacks[i].bytes = 0;
}

void totals_after_fork(bool keep_stacks) {
    if (stack_count == 1)
        return;
    if (keep_stacks) {
        totals_reset();
        return;
    }
    /* Locks on memory, which would make this fail, are not inherited. */
    sys_call(SYS_madvise, table, sizeof *table, MADV_DONTNEED);
    stack_count = 1;
    frames_used = 0;
    overflowed = false;
}
