#include "preload/heap/peak.h"

#include "base/lock.h"
#include "preload/heap/control.h"
#include "preload/heap/profiler.h"

#define FIRST_THRESHOLD ((int64_t)(8 * MIB))
#define STEP_MIN ((int64_t)(2 * MIB))
#define URGENT_DELAY (10 * NS_PER_MS)
#define REST_MAX (100 * NS_PER_MS)
#define CASUAL_DELAY (200 * NS_PER_MS)
#define BLOCK_PATIENCE NS_PER_S

enum request {
    REQUEST_NONE,
    REQUEST_CASUAL,
    REQUEST_URGENT
};

static void (*wake_service)(void);
static _Atomic int64_t headroom = FIRST_THRESHOLD; /* growth left before a check is due */
static _Atomic uint32_t checks;
static _Atomic enum request requested;
static atomic_bool has_gap;
static atomic_bool block_is_coming; /* the hook has run, and a large block may follow */

static struct {
    _Atomic int64_t limit, moved; /* the limit is 0 while it is not set */
    atomic_bool has_rung;
} size_alarm;

static THREAD_LOCAL struct {
    const uint64_t *allocated, *freed;
    int64_t net;
    uint32_t checks;
} mine;

static struct lock lock;
static struct heap_peak peak;
static int64_t due = NEVER, not_before, rest, expects_block_until;

void peak_init(void (*wake)(void)) {
    wake_service = wake;
}

/* False if as much was requested already. */
static bool raise_request(enum request urgency) {
    for (enum request old = requested; old < urgency;)
        if (atomic_compare_exchange_weak(&requested, &old, urgency))
            return true;
    return false;
}

static void request(enum request urgency) {
    if (wake_service && raise_request(urgency))
        wake_service();
}

static void count_for_alarm(int64_t growth) {
    int64_t limit = size_alarm.limit;
    if (limit == 0 || size_alarm.has_rung)
        return;
    int64_t moved = atomic_fetch_add(&size_alarm.moved, growth) + growth;
    if ((moved >= limit || moved <= -limit) && !atomic_exchange(&size_alarm.has_rung, true))
        wake_service();
}

void peak_set_alarm(int64_t bytes) {
    size_alarm.moved = 0;
    size_alarm.limit = bytes;
    size_alarm.has_rung = false;
}

bool peak_alarm_has_rung(void) {
    return size_alarm.has_rung;
}

void peak_note_sample(size_t size) {
    if (!mine.allocated && !profiler_thread_counters(&mine.allocated, &mine.freed))
        return;
    int64_t coming = (int64_t)MIN(size, (size_t)1 << 48);
    int64_t net = (int64_t)(*mine.allocated - *mine.freed) + coming, growth = net - mine.net;
    count_for_alarm(growth);
    /* What this thread freed before the last check is already counted. */
    if (mine.checks != checks)
        growth = MAX(growth, coming);
    mine.net = net;
    mine.checks = checks;
    bool is_urgent = atomic_fetch_sub(&headroom, growth) <= growth || has_gap;
    if (size == 0 || (is_urgent && coming >= STEP_MIN))
        block_is_coming = true;
    if (is_urgent)
        request(REQUEST_URGENT);
    else if (size == 0)
        request(REQUEST_CASUAL);
}

void peak_note_growth(int64_t growth) {
    count_for_alarm(growth);
    if ((atomic_fetch_sub(&headroom, growth) <= growth || has_gap) && growth > 0)
        request(REQUEST_URGENT);
}

void peak_note_gap(void) {
    has_gap = true;
}

static int64_t step_above(int64_t bytes) {
    return bytes + MAX(bytes / 10, STEP_MIN);
}

static int64_t threshold(void) {
    HOLD(&lock);
    return MAX(step_above((int64_t)MAX(peak.bytes, peak.missed_bytes)), FIRST_THRESHOLD);
}

static void keep(struct heap_peak found) {
    HOLD(&lock);
    struct buffer old = peak.dump;
    peak = found;
    buffer_done(&old);
}

static void note_missed(size_t bytes) {
    HOLD(&lock);
    peak.missed_bytes = bytes;
}

/* The live total, or a negative errno. */
static int64_t read_total(void) {
    struct heap_stats stats;
    int r = heap_get_stats(&stats);
    return r < 0 ? r : (int64_t)(stats.allocated - stats.own_allocated);
}

/* The same, and growth is counted from here on. */
static int64_t restart_count(void) {
    has_gap = false;
    headroom = 0;
    int64_t total = read_total();
    /* What was freed meanwhile may be out of the total already, and must not count twice. */
    checks++;
    for (int64_t old = headroom; old > 0 && !atomic_compare_exchange_weak(&headroom, &old, 0);)
        continue;
    return total;
}

/* If so, a dump that was just made may be of what was left. */
static bool has_fallen_from(int64_t total) {
    return step_above(read_total()) < total;
}

/* Returns whether it found a higher peak. */
static bool measure(void) {
    struct heap_status status;
    heap_exclude_thread();
    heap_get_status(&status);
    int64_t total = restart_count();
    if (!status.active || total < 0)
        return false;

    struct heap_peak found = {
        .bytes = total, .time_ns = clock_ns(CLOCK_REALTIME), .paused_ns = status.paused_ns};
    bool higher = total >= threshold();
    if (higher && !heap_dump_is_brief(found.bytes)) {
        note_missed(found.bytes);
    } else if (higher && heap_dump(&found.dump) == 0 && !has_fallen_from(total)) {
        keep(found);
    } else if (higher) {
        buffer_done(&found.dump);
        higher = false;
        total = restart_count();
    }
    headroom += MAX(threshold() - total, STEP_MIN);
    return higher;
}

int64_t peak_check(void) {
    int64_t now = now_ns();
    if (now >= due) {
        due = NEVER;
        requested = REQUEST_NONE;
        /* Its thread may be held up before it has the block, and nothing tells us when it does. */
        if (atomic_exchange(&block_is_coming, false))
            expects_block_until = now + BLOCK_PATIENCE;
        /* An allocation that was under way may be missing from a dump, so look once more. */
        bool higher = measure();
        if (higher || now < expects_block_until)
            raise_request(REQUEST_CASUAL);
        /* The count never stops growing where one thread allocates and another only frees. */
        rest = higher ? 0 : MIN(rest + URGENT_DELAY, REST_MAX);
        /* However large the heap, this takes at most a twentieth of a core. */
        not_before = now + MAX(20 * (now_ns() - now), rest);
    }
    /* The delay also lets the allocation that woke us finish. */
    enum request urgency = requested;
    if (urgency != REQUEST_NONE) {
        int64_t delay = urgency == REQUEST_URGENT ? URGENT_DELAY : CASUAL_DELAY;
        due = MIN(due, MAX(now + delay, MIN(not_before, now + CASUAL_DELAY)));
    }
    return due;
}

int peak_get(struct heap_peak *copy) {
    HOLD(&lock);
    *copy = peak;
    copy->dump = (struct buffer){0};
    buffer_append(&copy->dump, peak.dump.data, peak.dump.size);
    return buffer_status(&copy->dump);
}

void peak_reset(void) {
    keep((struct heap_peak){0});
    headroom = 0;
}

void peak_after_fork(void) {
    /* The parent's peak is not the child's. Its dump is left, as it may be half replaced. */
    lock = (struct lock){0};
    peak = (struct heap_peak){0};
    requested = REQUEST_NONE;
    block_is_coming = false;
    due = NEVER;
    expects_block_until = 0;
    headroom = FIRST_THRESHOLD;
    peak_set_alarm(0);
}
