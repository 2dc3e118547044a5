#include "core/sources/locks.h"

#include "abi/host.h"
#include "base/array.h"
#include "base/text.h"
#include "core/collect/report.h"
#include "core/locks/holds.h"
#include "core/locks/labels.h"
#include "core/locks/lookout.h"
#include "core/procfs/proc.h"
#include "core/sources/sources.h"
#include "lib/frames/gaps.h"

#define PERIOD_MIN NS_PER_MS
/* A capture that never ends looks less often, and starts no CPU timers. */
#define CUMULATIVE_PERIOD (200 * NS_PER_MS)
/* Looking takes at most one part in so many of a core. */
#define REST_FACTOR 100
#define REWATCH_INTERVAL_MAX (2 * NS_PER_S)

struct watched {
    struct look look;
    pid_t tid;
    char name[THREAD_NAME_SIZE]; /* empty until it is needed */
    int64_t accounted_until;     /* its waiting up to then has been emitted */
    int64_t counted_start;       /* of the last timed wait that has been counted */
    bool is_counted;             /* the wait that the look shows */
    pid_t holder;                /* of the lock that it waits for, */
    int64_t holder_since;        /* who has had it at least since then */
    struct stack *sample;        /* its last CPU sample, */
    int64_t sampled_at;          /* and when that was taken */
};

/* There is one only while a capture runs. */
static struct {
    struct lookout *lookout;
    struct holds *holds;
    struct watched *threads; /* by slot */
    size_t count, capacity;
    int64_t period, started_at, ticked_at, next_tick;
    int64_t watched_at;
} * locks;

/* What captures could not see, and when last. */
static struct {
    _Atomic int64_t blind_at, nameless_at, refused_at;
    atomic_int refusal;
} gaps;

static struct {
    struct lock lock;
    struct capture *captures[2]; /* by blame */
} cumulative;

void locks_init(void) {
    locks = NULL;
    memset(&gaps, 0, sizeof gaps);
    memset(&cumulative, 0, sizeof cumulative);
}

int locks_cumulative_profile(enum blame blame, struct error *error, struct profile **out) {
    struct capture_options options = {CAPTURE_LOCKS,         CUMULATIVE_PERIOD, NEVER,
                                      .merge_threads = true, .ended_fd = -1,    .blame = blame};
    struct capture **capture = &cumulative.captures[blame];
    lock_acquire(&cumulative.lock);
    int r = *capture ? 0 : capture_start(&options, error, capture);
    lock_release(&cumulative.lock);
    r = r ?: capture_profile(*capture, out);
    if (r == 0) {
        /* As in Go. Parca takes a profile that has a duration for a change. */
        (*out)->time_ns += (*out)->duration_ns;
        (*out)->duration_ns = 0;
    }
    return r;
}

static size_t slot_of(const struct watched *watched) {
    return watched - locks->threads;
}

static struct watched *find_thread(pid_t tid) {
    for (size_t slot = 0; tid != 0 && slot < locks->count; slot++)
        if (locks->threads[slot].tid == tid)
            return &locks->threads[slot];
    return NULL;
}

static void forget(struct watched *watched) {
    look_done(&watched->look);
    stack_unref(watched->sample);
    *watched = (struct watched){0};
}

static void emit_for(struct watched *watched, struct stack *stack, const struct delay *delay,
                     enum blame blame) {
    struct proc_stat stat;
    if (!watched->name[0] && proc_read_stat(getpid(), watched->tid, &stat) == 0)
        memcpy(watched->name, stat.name, THREAD_NAME_SIZE - 1);
    char text[LABELS_SIZE];
    size_t size = host->thread_labels(slot_of(watched), text);
    _cleanup_(labels_unrefp) struct labels *labels = size ? labels_intern(text, size) : NULL;
    struct origin origin = {stack, labels};
    origin_set_thread(&origin, watched->tid, watched->name);
    delay_emit(delay, blame, &origin);
}

static void look_at(struct watched *watched) {
    if (lookout_update(locks->lookout, slot_of(watched), &watched->look))
        return;
    watched->holder = 0;
    watched->is_counted = false;
    watched->name[0] = '\0';
}

/* A release would have woken the waiter, so a holder that is seen twice has held on in between. */
static void note_holder(struct watched *waiter, struct program_lock lock) {
    pid_t holder = lookout_holder(slot_of(waiter), lock);
    if (holder != waiter->holder)
        waiter->holder_since = now_ns();
    waiter->holder = holder;
}

/* Blames the thread that holds the lock now, where it is now. */
static void blame_present_holder(struct watched *waiter, const struct delay *delay) {
    note_holder(waiter, delay->lock);
    struct watched *holder = find_thread(waiter->holder);
    struct stack *stack = NULL;
    if (holder && holder != waiter) {
        look_at(holder);
        stack = lookout_stack(locks->lookout, slot_of(holder), &holder->look);
        if (stack && lookout_holder(slot_of(waiter), delay->lock) != holder->tid)
            stack = NULL;
        if (!stack && holder->sampled_at > waiter->holder_since)
            stack = holder->sample;
    } else if (holder && look_is_current(&waiter->look)) {
        stack = waiter->look.stack; /* It waits for itself. */
    } else {
        delay_emit_unknown(delay);
        return;
    }
    _cleanup_(stack_unrefp) struct stack *running = stack ? NULL : stack_of_marker(MARKER_RUNNING);
    emit_for(holder, stack ?: running, delay, BLAME_HOLDER);
}

/* A wait that is seen at a tick stands for the time since the last one. */
static void sample_wait(struct watched *watched, int64_t now) {
    int64_t start = MAX(locks->ticked_at, watched->accounted_until);
    struct delay delay = {watched->look.lock, start, now, !watched->is_counted,
                          MAX(now - start, 0)};
    watched->is_counted = true;
    watched->accounted_until = now;
    emit_for(watched, watched->look.stack, &delay, BLAME_WAITER);
    blame_present_holder(watched, &delay);
}

/* For a wait that the preload is timing, and that has not ended. */
static void count_so_far(struct watched *watched, const struct lock_span *wait, int64_t now) {
    const struct look *look = &watched->look;
    bool is_unseen = look->state == LOOK_UNAVAILABLE && wait->lock.type != LOCK_TYPE_FUTEX;
    if (look->lock.address != wait->lock.address && !is_unseen)
        return;
    struct program_lock lock = is_unseen ? wait->lock : look->lock;
    struct stack *stack = lookout_stack(locks->lookout, slot_of(watched), &watched->look);
    int64_t start = MAX(wait->start_ns, watched->accounted_until);
    if (!stack || start >= now)
        return;
    struct delay delay = {lock, start, now, watched->counted_start != wait->start_ns, now - start};
    watched->accounted_until = now;
    watched->counted_start = wait->start_ns;
    emit_for(watched, stack, &delay, BLAME_WAITER);

    int64_t released = MIN(holds_last_release(locks->holds, lock), now);
    if (released > start) {
        holds_blame(locks->holds,
                    &(struct delay){lock, start, released, delay.count, released - start});
        delay = (struct delay){lock, released, now, 0, now - released};
    }
    if (delay.ns > 0)
        blame_present_holder(watched, &delay);
}

static void visit(struct watched *watched, bool is_flush, int64_t now) {
    struct thread_info thread;
    host->thread_describe(slot_of(watched), &thread);
    if (thread.tid != watched->tid) {
        forget(watched);
        *watched = (struct watched){.tid = thread.tid, .accounted_until = locks->started_at};
    }
    if (thread.tid == 0)
        return;
    look_at(watched);
    const struct look *look = &watched->look;
    if (look->state == LOOK_UNAVAILABLE)
        gaps.blind_at = now;
    if (look->may_wait_for_lock)
        gaps.nameless_at = now;

    /* Only now, since the wait that was seen may have begun after the first reading. */
    host->thread_describe(slot_of(watched), &thread);
    if (thread.wait.start_ns != 0 && is_flush)
        count_so_far(watched, &thread.wait, now);
    else if (thread.wait.start_ns != 0)
        note_holder(watched, thread.wait.lock);
    else if (look->lock.type != LOCK_TYPE_NONE && look_is_current(look))
        sample_wait(watched, now);
}

static int tick(bool is_flush) {
    size_t slots = host->thread_slots();
    int r = ARRAY_RESERVE(locks->threads, locks->capacity, slots);
    for (; r == 0 && locks->count < slots; locks->count++) {
        struct thread_info thread;
        host->thread_describe(locks->count, &thread);
        locks->threads[locks->count] =
            (struct watched){.tid = thread.tid, .accounted_until = locks->started_at};
    }
    collector_drain();
    int64_t now = now_ns();
    for (size_t slot = 0; slot < locks->count; slot++)
        visit(&locks->threads[slot], is_flush, now);
    locks->ticked_at = now;
    return r;
}

static void watch(void) {
    int r = host->locks_watch(lookout_gil());
    locks->watched_at = now_ns();
    if (r < 0) {
        gaps.refusal = r;
        gaps.refused_at = locks->watched_at;
    }
}

static int64_t tend(int64_t now) {
    if (now < locks->next_tick)
        return locks->next_tick;
    /* Most imports are bound, and most libraries loaded, early in a program's life. */
    if (now - locks->watched_at >= MIN(locks->watched_at - locks->started_at, REWATCH_INTERVAL_MAX))
        watch();
    collector_drain();
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    tick(false);
    cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    int64_t period = MAX(locks->period, MIN(REST_FACTOR * cpu_ns, 10 * locks->period));
    /* Up to an eighth early or late, so as not to fall into step with the program. */
    return locks->next_tick =
               now + period + period / 8 - (int64_t)(hash_mix(0, now) % (period / 4 + 1));
}

static void flush(void) {
    tick(true);
    collector_drain();
    holds_flush(locks->holds);
}

static void receive_wait(const struct lock_span *span, const struct origin *origin) {
    struct delay delay = {span->lock, span->start_ns, span->end_ns, 1, span->weight};
    bool may_be_lock = false;
    if (span->lock.type == LOCK_TYPE_FUTEX)
        delay.lock = lookout_judge_futex(locks->lookout, span->lock, origin->stack, &may_be_lock);
    if (may_be_lock)
        gaps.nameless_at = span->end_ns;
    if (delay.lock.type == LOCK_TYPE_NONE)
        return;

    const struct watched *watched = find_thread((pid_t)origin->tid);
    int64_t accounted_until = watched ? watched->accounted_until : locks->started_at;
    if (span_is_sampled(span))
        delay.count = span->weight / MAX(span->end_ns - span->start_ns, 1);
    if (watched && watched->counted_start == span->start_ns)
        delay.count = 0;
    if (accounted_until > span->start_ns) {
        delay.start_ns = accounted_until;
        delay.ns = span->end_ns - accounted_until;
    }
    if (delay.ns <= 0)
        return;
    delay_emit(&delay, BLAME_WAITER, origin);
    holds_blame(locks->holds, &delay);
}

static void receive(const struct raw_sample *sample, const struct origin *origin) {
    if (locks && sample->span->is_hold)
        holds_add(locks->holds, sample->span, origin);
    else if (locks)
        receive_wait(sample->span, origin);
}

static void observe(const struct event *event) {
    struct watched *watched =
        event->kind == CAPTURE_CPU ? find_thread((pid_t)event->origin.tid) : NULL;
    if (!watched)
        return;
    stack_unref(watched->sample);
    watched->sample = stack_ref(event->origin.stack);
    watched->sampled_at = event->time_ns;
}

static void stop(void) {
    host->locks_unwatch();
    for (size_t slot = 0; slot < locks->count; slot++)
        forget(&locks->threads[slot]);
    if (locks->holds)
        holds_free(locks->holds);
    if (locks->lookout)
        lookout_free(locks->lookout);
    free(locks->threads);
    free(TAKE_PTR(locks));
}

static int start(void) {
    locks = calloc(1, sizeof *locks);
    if (!locks)
        return -ENOMEM;
    locks->holds = holds_new();
    locks->lookout = lookout_new();
    if (!locks->holds || !locks->lookout) {
        stop();
        return -ENOMEM;
    }
    locks->started_at = locks->ticked_at = now_ns();
    watch();
    return 0;
}

static int configure(int64_t period) {
    if (period == 0) {
        if (locks)
            stop();
        return 0;
    }
    int r = locks ? 0 : start();
    if (r == 0) {
        locks->period = MAX(period, PERIOD_MIN);
        locks->next_tick = MIN(locks->next_tick, now_ns() + locks->period);
    }
    return r;
}

/* For the stack of a holder that runs. */
static void request_rates(int64_t period, struct sampler_rates *rates) {
    if (period < CUMULATIVE_PERIOD && host->settings->cpu_enabled)
        shorten_period(&rates->timer_period_ns, period);
}

static void describe(struct report *report) {
    struct profile *profile = report->builder.profile;
    const struct tally *tally = report->tally;
    profile_comment(profile, "Blamed on: the %s",
                    report->options->blame == BLAME_HOLDER ? "holder" : "waiter");
    lock_labels_name(&report->builder);
    lock_labels_summarize(&report->builder);
    if (tally->dropped > 0) {
        builder_add_stack(&report->builder, &(uint64_t){MARKER_FRAME(MARKER_LOST)}, 1,
                          (int64_t[]){0, tally->dropped});
        profile_comment(profile,
                        "Warning: %s of waiting is shown as " FRAME_LOST
                        ": waits came faster than they could be collected",
                        text_amount((double)tally->dropped, "nanoseconds", 0).text);
    }
    if (gaps.blind_at >= tally->started_ns && report->unavailable == 0)
        profile_comment(profile, "Warning: waits inside libc, and those that began before the "
                                 "capture, are missing: " WHY_UNAVAILABLE);
    if (gaps.nameless_at >= tally->started_ns)
        profile_comment(profile, "Warning: threads slept on futexes in code without symbols; that "
                                 "is left out, as it may be waiting for work and not for a lock");
    if (gaps.refused_at >= tally->started_ns)
        profile_comment(profile,
                        "Warning: short waits may be missing, as some calls to libc could "
                        "not be watched: %s",
                        errno_text(gaps.refusal));
}

const struct source locks_source = {
    .count = {"contentions", "count"},
    .amount = {"delay", "nanoseconds"},
    .period = {"contentions", "count"},
    .weighing = WEIGH_AS_GIVEN,
    .request_rates = request_rates,
    .configure = configure,
    .tend = tend,
    .flush = flush,
    .observe = observe,
    .receive = receive,
    .describe = describe,
};
