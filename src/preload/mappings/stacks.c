#include "preload/mappings/stacks.h"

#include <stdatomic.h>

#include "base/hash.h"

#define STACK_NO_ROOM 1
#define FIRST_STACK 2
#define BUCKETS 1024
#define SHORT_FRAMES 4

/* A stack is known by its position in these units: a header word, and then its frames. */
#define UNIT_WORDS 4
#define UNITS_MAX 49152
#define WHOLE_UNITS_MAX 40960

struct header {
    uint16_t frame_count, next_in_bucket;
    uint32_t hash;
};

static union {
    struct header header;
    uint64_t frame;
} words[UNITS_MAX * UNIT_WORDS] _bulky_;

static _Atomic uint16_t buckets[BUCKETS] _bulky_;
static _Atomic size_t units_used;
static atomic_bool were_shortened;

static struct header *header_of(size_t stack) {
    return &words[stack * UNIT_WORDS].header;
}

static uint64_t *frames_of(size_t stack) {
    return &words[stack * UNIT_WORDS + 1].frame;
}

static uint16_t claim(size_t frame_count, size_t limit) {
    size_t units = frame_count / UNIT_WORDS + 1, used = units_used;
    do {
        if (FIRST_STACK + used + units > limit)
            return STACK_NO_ROOM;
    } while (!atomic_compare_exchange_weak(&units_used, &used, used + units));
    return FIRST_STACK + used;
}

/* Two threads may add the same stack at once, which only wastes a little room. */
static uint16_t intern(const uint64_t *frames, size_t count, size_t limit) {
    uint32_t hash = hash_bytes(0, frames, count * sizeof *frames);
    _Atomic uint16_t *bucket = &buckets[hash % BUCKETS];
    uint16_t first = *bucket, stack;
    for (stack = first; stack != 0; stack = header_of(stack)->next_in_bucket)
        if (header_of(stack)->hash == hash && header_of(stack)->frame_count == count &&
            memcmp(frames_of(stack), frames, count * sizeof *frames) == 0)
            return stack;

    stack = claim(count, limit);
    if (stack == STACK_NO_ROOM)
        return stack;
    memcpy(frames_of(stack), frames, count * sizeof *frames);
    do
        *header_of(stack) = (struct header){count, first, hash};
    while (!atomic_compare_exchange_weak(bucket, &first, stack));
    return stack;
}

uint16_t stacks_intern(uint64_t *frames, size_t count) {
    uint16_t stack = intern(frames, count, WHOLE_UNITS_MAX);
    if (stack != STACK_NO_ROOM)
        return stack;
    were_shortened = true;
    if (count > SHORT_FRAMES) {
        frames[SHORT_FRAMES] = MARKER_FRAME(MARKER_CUT);
        count = SHORT_FRAMES + 1;
    }
    return intern(frames, count, UNITS_MAX);
}

size_t stacks_get(uint16_t stack, const uint64_t **frames) {
    static const uint64_t lost[] = {MARKER_FRAME(MARKER_LOST)};
    *frames = stack == STACK_NO_ROOM ? lost : frames_of(stack);
    return stack == STACK_NO_ROOM ? 1 : header_of(stack)->frame_count;
}

bool stacks_were_shortened(void) {
    return were_shortened;
}
