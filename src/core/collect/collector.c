#include "core/collect/collector.h"

#include <sys/eventfd.h>

#include "abi/host.h"
#include "base/sys.h"
#include "core/rewalk/finish.h"

/* Soon after the start, for the threads that were starting just then. */
#define FIRST_TENDING (100 * NS_PER_MS)

#define FOREACH_CAPTURE(capture)                                                                   \
    for (struct capture *capture = collector.running; capture; capture = capture->next)
#define FOREACH_RUNNING_KIND(kind)                                                                 \
    for (size_t kind = 0; kind < CAPTURE_KIND_COUNT; kind++)                                       \
        if (collector.periods[kind] != 0)

struct collector collector;

void collector_init(const struct source *const sources[CAPTURE_KIND_COUNT]) {
    collector = (struct collector){.sources = sources};
    store_init();
}

int64_t program_cpu_ns(void) {
    /* Ours first: reading a thread's clock also brings the process's up to date. */
    int64_t ours = host->own_cpu_ns();
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - ours;
}

static struct cpu_reading read_cpu(void) {
    struct sampler_status sampler;
    host->sampler_get_status(&sampler);
    return (struct cpu_reading){.used_ns = program_cpu_ns(),
                                .own_ns = host->own_cpu_ns(),
                                .ticked_ns = sys_clock_ns(process_clock(CPU_CLOCK_TICKS)),
                                .between_ticks = sampler.between_ticks,
                                .refused_timers = sampler.refused_timers};
}

void tally_end(struct tally *tally) {
    tally->ended_ns = now_ns();
    tally->cpu_at_end = read_cpu();
}

/* The two values that an event adds to a capture. False if it adds nothing. */
static bool weigh(struct capture *capture, const struct event *event, int64_t values[2]) {
    int64_t period = capture->options.period;
    if (collector.sources[event->kind]->weighing == WEIGH_ONE_IN_PERIOD) {
        values[0] = period;
        return !__builtin_mul_overflow(period, event->weight, &values[1]);
    }
    if (collector.sources[event->kind]->weighing == WEIGH_AS_GIVEN) {
        values[0] = event->count;
        values[1] = event->weight;
        return true;
    }
    /* The sampler may run faster than this capture. What is short of a period is carried over for
     * each thread apart, so that threads that take turns are all seen. */
    int64_t *carry = &capture->carry[(uint64_t)event->origin.tid % CARRY_BUCKETS];
    *carry += event->weight;
    values[0] = *carry / period;
    values[1] = values[0] * period;
    *carry -= values[1];
    return values[0] > 0;
}

static void add_to_history(const struct event *event, int64_t ns) {
    static const uint64_t lost = MARKER_FRAME(MARKER_LOST);
    const struct origin *origin = &event->origin;
    host->history_add_wall(
        &(struct raw_sample){.time_ns = event->time_ns,
                             .weight = ns,
                             .tid = (pid_t)origin->tid,
                             .thread_name = origin->thread_name,
                             .labels = origin->labels ? origin->labels->text : "",
                             .labels_size = labels_size(origin->labels),
                             .frames = origin->stack ? origin->stack->frames : &lost,
                             .frame_count = origin->stack ? stack_depth(origin->stack) : 1});
}

static void add_event(struct capture *capture, const struct event *event) {
    int64_t values[2];
    capture->tally.events++;
    if (!weigh(capture, event, values))
        return;
    if (capture->options.feeds_history) {
        add_to_history(event, values[1]);
        return;
    }
    struct origin origin = event->origin;
    if (capture->options.merge_threads)
        origin_set_thread(&origin, 0, "");
    uint32_t sum = sums_add(&capture->tally.sums, &origin, values);
    if (capture->options.keeps_times && sum != SUM_NONE)
        timeline_add(&capture->tally.timeline,
                     (struct timeline_step){event->time_ns, values[1], sum});
}

void collector_emit(const struct event *event) {
    FOREACH_CAPTURE(capture) {
        if (capture->options.kind == event->kind && capture->options.blame == event->blame)
            add_event(capture, event);
    }
    FOREACH_RUNNING_KIND(kind) {
        if (collector.sources[kind]->observe)
            collector.sources[kind]->observe(event);
    }
}

static struct stack *finish_stack(const struct raw_sample *sample) {
    uint64_t frames[MIXED_FRAMES_MAX + 1];
    size_t count = sample->frame_count;
    bool is_cut = sample->is_cut;
    if (sample->snapshot)
        is_cut = !finish_sample(sample, frames, &count);
    else
        memcpy(frames, sample->frames, count * sizeof *frames);
    if (is_cut)
        frames[count++] = MARKER_FRAME(MARKER_CUT);
    collector.samples++;
    collector.cut_samples += is_cut;
    return stack_intern(frames, count);
}

static void emit_sample(const struct raw_sample *sample) {
    if (!collector.running)
        return;
    _cleanup_(stack_unrefp) struct stack *stack = finish_stack(sample);
    _cleanup_(labels_unrefp) struct labels *labels = NULL;
    struct event event = {sample->kind, sample->time_ns, sample->weight, {stack}};
    if (sample->labels_size > 0) {
        labels = labels_intern(sample->labels, sample->labels_size);
        event.origin = (struct origin){labels ? stack : NULL, labels};
    }
    origin_set_thread(&event.origin, sample->tid, sample->thread_name);
    if (!collector.sources[sample->kind]->receive)
        collector_emit(&event);
    else if (collector.periods[sample->kind] != 0)
        collector.sources[sample->kind]->receive(sample, &event.origin);
}

void collector_drain(void) {
    int64_t dropped[CAPTURE_KIND_COUNT];
    host->samples_drain(emit_sample, dropped);
    collector.lost_ns += dropped[CAPTURE_CPU];
    FOREACH_CAPTURE(capture) {
        capture->tally.dropped += dropped[capture->options.kind];
    }
}

void collector_flush(void) {
    collector_drain();
    FOREACH_RUNNING_KIND(kind) {
        if (collector.sources[kind]->flush)
            collector.sources[kind]->flush();
    }
}

static void unlink_capture(struct capture *capture) {
    struct capture **link = &collector.running;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    collector.count -= !capture->options.feeds_history;
    collector_reconfigure();
}

int collector_add(struct capture *capture) {
    /* What happened before now belongs to the other captures alone. */
    collector_flush();
    capture->tally = (struct tally){.wall_clock_ns = clock_ns(CLOCK_REALTIME),
                                    .started_ns = now_ns(),
                                    .cpu_at_start = read_cpu()};
    capture->deadline = add_saturated(capture->tally.started_ns, capture->options.duration_ns);
    capture->next = collector.running;
    collector.running = capture;
    collector.count += !capture->options.feeds_history;

    int r = collector_reconfigure();
    if (r < 0) {
        unlink_capture(capture);
        sums_done(&capture->tally.sums);
        timeline_done(&capture->tally.timeline);
        return r;
    }
    if (capture->options.guarded) {
        collector.guard = capture;
        host->heap_set_paused(true);
    }
    collector.started += !capture->options.feeds_history;
    return 0;
}

void collector_end(struct capture *capture) {
    if (capture->ended)
        return;
    collector_flush();
    capture->ended = true;
    tally_end(&capture->tally);
    unlink_capture(capture);
    if (collector.guard == capture) {
        collector.guard = NULL;
        host->heap_set_paused(false);
    }
    if (capture->options.ended_fd >= 0)
        eventfd_write(capture->options.ended_fd, 1);
}

/* Returns when the next capture is due to end. */
static int64_t end_overdue(void) {
    int64_t deadline = NEVER;
    for (struct capture *capture = collector.running, *next; capture; capture = next) {
        next = capture->next;
        if (capture->deadline <= now_ns())
            collector_end(capture);
        else
            deadline = MIN(deadline, capture->deadline);
    }
    return deadline;
}

/* Returns when a source is next due. */
static int64_t tend_sources(void) {
    int64_t due = NEVER;
    FOREACH_RUNNING_KIND(kind) {
        int64_t next =
            collector.sources[kind]->tend ? collector.sources[kind]->tend(now_ns()) : due;
        due = MIN(due, next);
    }
    return due;
}

/* Waking costs more than a round's work, so it sleeps until something is due. The signal handler
 * wakes it early if the ring fills. */
static void *run(void *unused) {
    int64_t sampler_due = now_ns() + FIRST_TENDING;
    lock_acquire(&collector.lock);
    for (;;) {
        uint32_t ticket = host->samples_ticket();
        int64_t next_end = end_overdue();
        if (!collector.running || !collector.threads_allowed)
            break;
        int64_t source_due = tend_sources();
        collector_drain();
        if (now_ns() >= sampler_due)
            sampler_due = now_ns() + host->sampler_tend();
        lock_release(&collector.lock);
        host->samples_wait(ticket, MIN(next_end, MIN(source_due, sampler_due)));
        lock_acquire(&collector.lock);
    }
    collector.thread_runs = false;
    lock_release(&collector.lock);
    return unused;
}

static int configure_sampler(void) {
    struct sampler_rates rates = {0};
    FOREACH_RUNNING_KIND(kind) {
        if (collector.sources[kind]->request_rates)
            collector.sources[kind]->request_rates(collector.periods[kind], &rates);
    }
    /* Perf events are descriptors of our threads, and so cannot outlive them. */
    if (!collector.threads_allowed)
        rates.precise_period_ns = 0;
    return host->sampler_set_rates(&rates);
}

static int configure_sources(void) {
    int first_error = 0;
    for (size_t kind = 0; kind < CAPTURE_KIND_COUNT; kind++) {
        const struct source *source = collector.sources[kind];
        int r = source->configure ? source->configure(collector.periods[kind]) : 0;
        first_error = first_error ?: r;
    }
    return first_error;
}

int collector_reconfigure(void) {
    memset(collector.periods, 0, sizeof collector.periods);
    FOREACH_CAPTURE(capture) {
        shorten_period(&collector.periods[capture->options.kind], capture->options.period);
    }
    int sampler_error = configure_sampler();
    int r = configure_sources() ?: sampler_error;
    if (!collector.running) {
        collector_drain();
        host->samples_release();
    }
    host->samples_wake();
    if (r == 0 && collector.running && collector.threads_allowed && !collector.thread_runs) {
        r = host->spawn("profhttp-gather", run, NULL);
        collector.thread_runs = r == 0;
    }
    return r;
}
