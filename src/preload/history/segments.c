#include "preload/history/segments.h"

#include "base/hash.h"
#include "base/pages.h"
#include "base/sys.h"

#define SEGMENT_SIZE (HISTORY_SEGMENT_WORDS * sizeof(uint64_t))
#define EVENT_WORDS (sizeof(struct history_event) / sizeof(uint64_t))

/* A segment starts with an index from hashes to its blocks. */
#define INDEX_SIZE 16384
#define INDEX_WORDS (INDEX_SIZE * sizeof(uint16_t) / sizeof(uint64_t))
#define PROBES_MAX 8

/* Writers cannot drop a segment, so the service thread keeps one free for each part. */
#define FREE_SEGMENTS_MIN HISTORY_PART_COUNT

struct fill {
    uint16_t blocks_end, event_count;
};

enum state {
    FREE,
    CHANGING, /* one thread is setting it up or dropping it */
    IN_USE,
};

static struct segment {
    _Alignas(64) _Atomic enum state state;
    atomic_uint pins; /* of writers and readers */
    _Atomic struct fill fill;
    enum history_part part;
    uint64_t *words;
    uint64_t serial;
    int64_t closed_ns; /* when the service thread first saw that it was full */
} segments[HISTORY_SEGMENTS_MAX];

static struct part {
    struct segment *_Atomic current;
    _Atomic int64_t dropped_until;
    _Atomic int64_t lost_amount, lost_since;
} parts[HISTORY_PART_COUNT];

enum activity {
    ASLEEP,   /* the service thread wants to be woken */
    WATCHING, /* it will look again by itself */
    ACTIVE,   /* something was added since it looked */
};

static _Atomic enum activity activity;

static _Atomic uint64_t last_serial;
static void (*wake_service)(void);

#define FOREACH_SEGMENT(segment)                                                                   \
    for (struct segment *segment = segments; segment < segments + HISTORY_SEGMENTS_MAX; segment++)

void history_init(void (*wake)(void)) {
    wake_service = wake;
}

static bool change_state(struct segment *segment, enum state from, enum state to) {
    return atomic_compare_exchange_strong(&segment->state, &from, to);
}

static bool pin(struct segment *segment) {
    segment->pins++;
    if (segment->state == IN_USE)
        return true;
    segment->pins--;
    return false;
}

/* For a segment that is CHANGING. */
static void release(struct segment *segment) {
    pages_unmap(segment->words, SEGMENT_SIZE);
    segment->state = FREE;
}

static struct segment *open_segment(enum history_part part) {
    FOREACH_SEGMENT(segment) {
        if (!change_state(segment, FREE, CHANGING))
            continue;
        uint64_t *pages = pages_map(SEGMENT_SIZE);
        if (!pages) {
            segment->state = FREE;
            return NULL;
        }
        /* So that fork has nothing of it to copy. */
        sys_call(SYS_madvise, pages, SEGMENT_SIZE, MADV_WIPEONFORK);
        segment->words = pages;
        segment->fill = (struct fill){INDEX_WORDS};
        segment->part = part;
        segment->serial = ++last_serial;
        segment->closed_ns = 0;
        return segment;
    }
    return NULL;
}

/* Puts a new segment in the place of one that is full, unless another thread has done so. */
static void replace(enum history_part part, struct segment *full) {
    struct segment *fresh = parts[part].current == full ? open_segment(part) : NULL;
    if (!fresh)
        return;
    /* It is pinned until it is current, or the service thread would take it for a full one. */
    fresh->pins++;
    fresh->state = IN_USE;
    atomic_compare_exchange_strong(&parts[part].current, &full, fresh);
    fresh->pins--;
    if (full)
        wake_service();
}

/* Takes room for that many words of blocks, and that many events. *before says where they start. */
static bool reserve(struct segment *segment, size_t words, size_t events, struct fill *before) {
    *before = segment->fill;
    for (;;) {
        size_t blocks_end = before->blocks_end + words, event_count = before->event_count + events;
        if (blocks_end + event_count * EVENT_WORDS >= HISTORY_SEGMENT_WORDS)
            return false;
        struct fill after = {blocks_end, event_count};
        if (atomic_compare_exchange_weak(&segment->fill, before, after))
            return true;
    }
}

static struct history_block *block_at(const struct segment *segment, uint16_t word) {
    return (struct history_block *)(segment->words + word);
}

/* By words, as libc's functions may be a sanitizer's, which are not for signal handlers. */
static bool has_words(const struct history_block *block, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (block->words[i] != words[i])
            return false;
    return true;
}

/* Where the block with this content starts, or 0 if there is no room for it. Two threads that add
 * the same content at once may make a block each, which costs only room. */
static _hot_ uint16_t intern(struct segment *segment, uint16_t parent, const uint64_t *words,
                             size_t count) {
    uint64_t mixed = parent;
    for (size_t i = 0; i < count; i++)
        mixed = hash_mix(mixed, words[i]);
    uint32_t hash = (uint32_t)mixed;

    _Atomic uint16_t *index = (_Atomic uint16_t *)segment->words, *slot = NULL;
    for (size_t probe = 0; probe < PROBES_MAX; probe++) {
        slot = &index[(hash + probe) % INDEX_SIZE];
        uint16_t known = atomic_load_explicit(slot, memory_order_acquire);
        if (known == 0)
            break;
        const struct history_block *block = block_at(segment, known);
        if (block->hash == hash && block->parent == parent && block->word_count == count &&
            has_words(block, words, count))
            return known;
    }

    struct fill before;
    if (!reserve(segment, 1 + count, 0, &before))
        return 0;
    struct history_block *block = block_at(segment, before.blocks_end);
    *block = (struct history_block){parent, count, hash};
    for (size_t i = 0; i < count; i++)
        ((volatile uint64_t *)block->words)[i] = words[i];
    atomic_store_explicit(slot, before.blocks_end, memory_order_release);
    return before.blocks_end;
}

/* From the root inwards, so that stacks with the same callers get the same blocks. */
static uint16_t intern_stack(struct segment *segment, const struct history_entry *entry) {
    static const uint64_t cut = MARKER_FRAME(MARKER_CUT);
    uint16_t block = 0;
    if (entry->is_cut || entry->frame_count == 0) {
        block = intern(segment, 0, &cut, 1);
        if (block == 0)
            return 0;
    }
    for (size_t left = entry->frame_count; left > 0;) {
        size_t count = MIN(left, HISTORY_BLOCK_FRAMES);
        left -= count;
        block = intern(segment, block, entry->frames + left, count);
        if (block == 0)
            return 0;
    }
    return block;
}

static bool add_to(struct segment *segment, const struct history_entry *entry) {
    size_t thread_size = offsetof(struct history_thread, labels) + entry->thread->labels_size;
    uint16_t thread = intern(segment, 0, (const uint64_t *)entry->thread, howmany(thread_size, 8));
    uint16_t stack = intern_stack(segment, entry);
    struct fill before;
    if (thread == 0 || stack == 0 || !reserve(segment, 0, 1, &before))
        return false;
    struct history_event *event = history_event_at(segment->words, before.event_count);
    event->amount = entry->amount;
    event->count = entry->count;
    event->stack = stack;
    event->thread = thread;
    atomic_store_explicit(&event->time_ns, entry->time_ns, memory_order_release);
    return true;
}

static _hot_ bool try_to_add(const struct history_entry *entry) {
    struct part *part = &parts[entry->part];
    for (int tries = 0; tries < 3; tries++) {
        struct segment *segment = part->current;
        if (segment && pin(segment)) {
            /* Before the pin, it may have been dropped and taken for another part. */
            bool added = part->current == segment && add_to(segment, entry);
            segment->pins--;
            if (added)
                return true;
        }
        replace(entry->part, segment);
    }
    return false;
}

_hot_ void history_add(const struct history_entry *entry) {
    struct part *part = &parts[entry->part];
    if (!try_to_add(entry) && atomic_fetch_add(&part->lost_amount, entry->amount) == 0)
        part->lost_since = entry->time_ns;
    history_note_activity();
}

void history_note_activity(void) {
    if (wake_service && activity != ACTIVE && atomic_exchange(&activity, ACTIVE) == ASLEEP)
        wake_service();
}

bool history_has_activity(void) {
    return activity == ACTIVE;
}

bool history_take_activity(void) {
    enum activity expected = WATCHING;
    if (activity == ASLEEP || atomic_compare_exchange_strong(&activity, &expected, ASLEEP))
        return false;
    activity = WATCHING;
    return true;
}

/* For a closed segment. False if somebody has just pinned it. */
static bool drop(struct segment *segment) {
    segment->state = CHANGING;
    if (segment->pins != 0) {
        segment->state = IN_USE;
        return false;
    }
    release(segment);
    return true;
}

static bool is_closed(const struct segment *segment) {
    return segment->state == IN_USE && segment->pins == 0 &&
           parts[segment->part].current != segment;
}

/* The oldest of the part that has the most, so that no part crowds out another. NULL if enough
 * segments are free. */
static struct segment *choose_victim(void) {
    size_t free_count = 0, counts[HISTORY_PART_COUNT] = {0};
    struct segment *oldest[HISTORY_PART_COUNT] = {0};
    FOREACH_SEGMENT(segment) {
        free_count += segment->state == FREE;
        if (!is_closed(segment) || segment->closed_ns == 0)
            continue;
        counts[segment->part]++;
        if (!oldest[segment->part] || segment->serial < oldest[segment->part]->serial)
            oldest[segment->part] = segment;
    }
    size_t largest = 0;
    for (size_t part = 1; part < HISTORY_PART_COUNT; part++)
        if (counts[part] > counts[largest])
            largest = part;
    return free_count < FREE_SEGMENTS_MIN ? oldest[largest] : NULL;
}

static void add_lost(enum history_part part) {
    static const uint64_t lost = MARKER_FRAME(MARKER_LOST);
    static const _Alignas(8) struct history_thread nobody;
    int64_t amount = parts[part].lost_amount;
    struct history_entry entry = {part, parts[part].lost_since, amount, 0, &nobody, &lost, 1};
    if (amount > 0 && try_to_add(&entry))
        parts[part].lost_amount -= amount;
}

void history_make_room(int64_t now, int64_t expired_before) {
    FOREACH_SEGMENT(segment) {
        if (!is_closed(segment))
            continue;
        if (segment->closed_ns == 0)
            segment->closed_ns = now;
        if (segment->closed_ns < expired_before)
            drop(segment);
    }
    for (struct segment *victim; (victim = choose_victim());) {
        /* Said first, so that a reader who misses the segment also learns that it is gone. */
        struct part *part = &parts[victim->part];
        part->dropped_until = MAX(part->dropped_until, victim->closed_ns);
        if (!drop(victim))
            break;
    }
    for (size_t part = 0; part < HISTORY_PART_COUNT; part++)
        add_lost(part);
}

int64_t history_dropped_until(enum history_part part) {
    return parts[part].dropped_until;
}

bool history_pin(size_t number, struct history_segment *out) {
    struct segment *segment = &segments[number];
    if (!pin(segment))
        return false;
    struct fill fill = segment->fill;
    *out = (struct history_segment){segment->words,   INDEX_WORDS,   fill.blocks_end,
                                    fill.event_count, segment->part, segment->serial};
    return true;
}

void history_unpin(size_t number) {
    segments[number].pins--;
}

bool history_has_one_pin(size_t number) {
    return segments[number].pins == 1;
}

void history_after_fork(void) {
    if (last_serial == 0)
        return;
    memset(parts, 0, sizeof parts);
    activity = ASLEEP;
    FOREACH_SEGMENT(segment) {
        if (!change_state(segment, IN_USE, CHANGING))
            continue;
        /* A pin may be this very thread's, if a signal handler forked in the middle of malloc. It
         * will go on writing, so the segment is left to it. */
        if (segment->pins == 0)
            release(segment);
    }
}
