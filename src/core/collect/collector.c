/* The collector: empties the ring into the running captures. Its thread ends with the last. */
#include "core/collect/internal.h"

#include "abi/host.h"
#include "core/rewalk/finish.h"
#include "core/sources/perf.h"
#include "core/sources/strays.h"

/* Waking costs more than a round's work. The handler wakes it early if the ring fills. */
#define ROUND NS_PER_S

/* At first, and while new threads wait for their perf events. */
#define SHORT_ROUND (100 * NS_PER_MS)
#define WALL_PERIOD_MIN NS_PER_MS

#define FOREACH_CAPTURE(capture, wanted)                                                           \
    for (struct capture *capture = captures.running; capture; capture = capture->next)             \
        if (capture->options.kind == (wanted))

/* Whole periods of the capture's own, with the rest carried over. The sampler may run faster than
 * this capture, and the carry is kept by thread so that threads that take turns are all seen. */
static void add_time(struct capture *capture, struct stack stack, int64_t ns) {
    int64_t *credit = &capture->credit[(unsigned)stack.tid % CREDIT_BUCKETS];
    int64_t period = capture->options.period, count = (*credit += ns) / period;
    *credit -= count * period;
    if (capture->options.merge_threads)
        stack.tid = 0, stack.thread_name = NULL;
    if (count > 0)
        stacks_add(&capture->stacks, &stack, (int64_t[]){count, count * period});
}

static void add_wall_time(const struct stack *stack, int64_t ns, void *unused) {
    (void)unused;
    FOREACH_CAPTURE(capture, CAPTURE_WALL) {
        add_time(capture, *stack, ns);
    }
}

static void take_record(const struct record *record) {
    if (!captures.running)
        return;
    struct stack stack = {
        record->frames,     record->frame_count, record->is_cut ? STACK_CUT : STACK_WHOLE,
        record->tid,        record->thread_name, record_labels(record),
        record->labels_size};
    uint64_t frames[STACK_FRAMES_MAX];
    if (record->has_snapshot) {
        const struct snapshot *snapshot = record_snapshot(record);
        struct walk walk = {
            .frames = frames, .count = stack.frame_count, .capacity = STACK_FRAMES_MAX};
        stack.frames = memcpy(frames, record->frames, stack.frame_count * sizeof *frames);
        if (finish_walk(snapshot, snapshot->stack, &walk) == WALK_COMPLETE)
            stack.end = STACK_WHOLE;
        stack.frame_count = walk.count;
    }
    captures.samples++;
    captures.cut_samples += stack.end != STACK_WHOLE;

    if (record->kind == RECORD_OBJECT) {
        FOREACH_CAPTURE(capture, CAPTURE_OBJECT) {
            int64_t count = capture->options.period, bytes;
            if (!__builtin_mul_overflow(count, record->weight, &bytes))
                stacks_add(&capture->stacks, &stack, (int64_t[]){count, bytes});
        }
        return;
    }
    FOREACH_CAPTURE(capture, CAPTURE_CPU) {
        capture->signals++;
        add_time(capture, stack, record->weight);
    }
    if (captures.wall)
        wall_note_cpu_sample(captures.wall, &stack);
}

void collector_drain(void) {
    host->ring_drain(host->ring, take_record);
    int64_t lost_ns = atomic_exchange(&host->ring->lost_ns, 0);
    int64_t lost_objects = atomic_exchange(&host->ring->lost_objects, 0);
    captures.lost_ns += lost_ns;
    FOREACH_CAPTURE(capture, CAPTURE_CPU) {
        capture->dropped += lost_ns;
    }
    FOREACH_CAPTURE(capture, CAPTURE_OBJECT) {
        capture->dropped += lost_objects * capture->options.period;
    }
}

static void keep_up_with_threads(void) {
    if (captures.sampler_period != 0) {
        host->reclaim_signal();
        strays_update();
    }
    perf_update(now_ns() < captures.no_perf_until ? 0 : captures.perf_period);
}

/* Returns when the next capture is due to end. */
static int64_t end_overdue(void) {
    int64_t deadline = NEVER;
    for (struct capture *capture = captures.running, *next; capture; capture = next) {
        next = capture->next;
        if (capture->deadline <= now_ns())
            capture_end_locked(capture);
        else
            deadline = MIN(deadline, capture->deadline);
    }
    return deadline;
}

static void *run(void *unused) {
    int64_t round_at = now_ns() + SHORT_ROUND, tick_at = 0;
    lock_acquire(&captures.lock);
    for (;;) {
        uint32_t wake = host->ring->wake;
        int64_t deadline = end_overdue(), now = now_ns();
        if (!captures.running || !captures.threads_allowed)
            break;
        if (captures.wall && now >= tick_at) {
            wall_tick(captures.wall);
            /* Each look counts for the time since the last, so a slow tick only lowers the rate. */
            int64_t period = MAX(captures.wall_period, 4 * (now_ns() - now));
            tick_at = now + period - (int64_t)(hash_mix(0, now) % (period / 4)) + period / 8;
        }
        collector_drain();
        if (now >= round_at) {
            keep_up_with_threads();
            round_at = now + (captures.perf_period != 0 ? SHORT_ROUND : ROUND);
        }
        deadline = MIN(MIN(deadline, round_at), captures.wall ? tick_at : NEVER);
        lock_release(&captures.lock);
        futex_wait(&host->ring->wake, wake, deadline);
        lock_acquire(&captures.lock);
    }
    captures.collector_runs = false;
    lock_release(&captures.lock);
    return unused;
}

static int64_t shortest_period(enum capture_kind kind) {
    int64_t period = NEVER;
    FOREACH_CAPTURE(capture, kind) {
        period = MIN(period, capture->options.period);
    }
    return period;
}

static int set_sampler(int64_t cpu, int64_t wall, int64_t objects) {
    int64_t period = MIN(cpu, wall) == NEVER ? 0 : MAX(MIN(cpu, wall), PERIOD_MIN);
    if (period != 0 && captures.sampler_period == 0)
        host->reclaim_signal();
    int r = period != captures.sampler_period ? host->timers_set_period(period) : 0;
    if (r == 0)
        captures.sampler_period = period;
    if (captures.sampler_period == 0)
        strays_release();
    bool beyond_tick = cpu < *host->kernel_tick_ns && captures.threads_allowed;
    captures.perf_period = beyond_tick ? MAX(cpu, PERIOD_MIN) : 0;
    keep_up_with_threads();
    return r ?: host->objects_set_interval(objects == NEVER ? 0 : objects);
}

int collector_reconfigure(void) {
    int64_t wall = shortest_period(CAPTURE_WALL);
    int r = set_sampler(shortest_period(CAPTURE_CPU), wall, shortest_period(CAPTURE_OBJECT));

    captures.wall_period = MAX(wall, WALL_PERIOD_MIN);
    if (wall == NEVER && captures.wall) {
        wall_free(TAKE_PTR(captures.wall));
    } else if (wall != NEVER && !captures.wall) {
        captures.wall = wall_new(add_wall_time);
        if (!captures.wall || wall_tick(captures.wall) < 0)
            return -ENOMEM;
    }

    if (!captures.running) {
        collector_drain();
        host->ring_release(host->ring);
    }
    futex_post(&host->ring->wake);
    if (r == 0 && captures.running && captures.threads_allowed && !captures.collector_runs) {
        r = host->spawn("profhttp-gather", run, NULL);
        captures.collector_runs = r == 0;
    }
    return r;
}
