/* A capture as a profile, with all that was lost or cut short counted in it. */
#include "core/collect/internal.h"

#include "abi/host.h"
#include "core/collect/builder.h"

#define THREADS_PERIOD (4 * NS_PER_MS)
#define THREADS_WAIT (300 * NS_PER_MS)

struct tally {
    int64_t all[2], cut, unavailable;
};

static void add_stacks(const struct stacks *stacks, struct places *places, struct tally *tally) {
    struct stack stack;
    int64_t values[2];
    for (size_t cursor = 0; stacks_next(stacks, &cursor, &stack, values);) {
        bool whole = places_add_sample(places, &stack, values);
        tally->all[0] += values[0];
        tally->all[1] = add_saturated(tally->all[1], values[1]);
        tally->cut += !whole && stack.end <= STACK_CUT ? values[0] : 0;
        tally->unavailable += stack.end == STACK_UNAVAILABLE ? values[0] : 0;
    }
}

static void add_lost(struct places *places, int64_t count, int64_t amount, struct tally *tally,
                     const char *why) {
    if (count <= 0)
        return;
    places_add_sample(places, &(struct stack){.end = STACK_LOST}, (int64_t[]){count, amount});
    profile_comment(places->profile, "Warning: %lld samples are shown as " FRAME_LOST ": %s",
                    (long long)count, why);
    tally->all[0] += count;
    tally->all[1] += amount;
}

/* CPU time that no signal reported, if it is more than chance explains. */
static void add_unsampled(const struct capture *capture, struct places *places,
                          struct tally *tally) {
    int64_t used = capture->program_cpu_ns + (capture->ended ? 0 : program_cpu_ns());
    int64_t period = capture->options.period, missing = used - tally->all[1];
    int cause;
    bool refused = host->timers_refused(&cause) != capture->refusals;
    if (missing < (refused ? 0 : used / 8 + 4 * period + 25 * *host->kernel_tick_ns))
        return;
    struct error why;
    if (refused)
        error_format(&why, "some threads got no timer (%s); raise ulimit -i", errno_text(cause));
    else
        error_format(&why,
                     "the time of threads that had SIGPROF blocked, or were starting or ending");
    add_lost(places, missing / period, missing / period * period, tally, why.message);
}

static void describe_gaps(const struct stacks *stacks, struct profile *profile,
                          const struct tally *tally) {
    if (tally->cut > 0)
        profile_comment(profile,
                        "%s: %lld of %lld samples have a stack that was too deep or could not be "
                        "followed; they are under " FRAME_CUT,
                        tally->cut * 100 >= tally->all[0] ? "Warning" : "Cut stacks",
                        (long long)tally->cut, (long long)tally->all[0]);
    if (tally->unavailable > 0)
        profile_comment(profile, "Warning: the stacks of blocked threads are unavailable: there is "
                                 "no /proc, or the process is not dumpable, as after setuid");
    if (stacks->shortened)
        profile_comment(profile, "Warning: the capture reached its memory limit, and kept only the "
                                 "innermost frames of later stacks");
}

static void describe_time(const struct capture *capture, struct profile *profile,
                          const struct tally *tally) {
    double hz = (double)NS_PER_S / (double)capture->options.period;
    profile_comment(profile, "Sampling frequency (Hz): %.0f", hz);
    double reached = capture->options.kind == CAPTURE_WALL
                         ? (double)NS_PER_S / (double)MAX(capture->options.period, NS_PER_MS)
                         : (double)capture->signals * NS_PER_S / (double)MAX(tally->all[1], 1);
    if (tally->all[0] > 0 && reached < hz * 0.9 && hz > 100)
        profile_comment(profile,
                        "Rate reached (Hz): %.0f; each sample is weighted to keep the totals",
                        reached);
}

static void add_types(const struct capture_options *options, struct profile *profile) {
    if (options->kind == CAPTURE_OBJECT) {
        profile_add_type(profile, "alloc_objects", "count");
        profile_add_type(profile, "alloc_space", "bytes");
        profile_set_period(profile, "allocations", "count", options->period);
        profile->default_type = profile_string(profile, "alloc_objects");
    } else {
        profile_add_type(profile, "samples", "count");
        profile_add_type(profile, capture_kind_name(options->kind), "nanoseconds");
        profile_set_period(profile, capture_kind_name(options->kind), "nanoseconds",
                           options->period);
    }
}

static void report(const struct capture *capture, struct places *places) {
    const struct capture_options *options = &capture->options;
    struct profile *profile = places->profile;
    add_types(options, profile);
    profile->time_ns = capture->wall_clock_ns;
    profile->duration_ns = (capture->ended ? capture->ended_ns : now_ns()) - capture->started_ns;
    int64_t tenths = (profile->duration_ns + 50 * NS_PER_MS) / (100 * NS_PER_MS);
    profile_comment(profile, COMMENT_SECONDS ": %g", (double)tenths / 10);

    struct tally tally = {0};
    bool timed = options->kind != CAPTURE_OBJECT;
    places->drops_own_frames = options->kind != CAPTURE_CPU;
    add_stacks(&capture->stacks, places, &tally);
    if (timed)
        describe_time(capture, profile, &tally);

    const int64_t *no_room = capture->stacks.lost;
    int64_t dropped = timed ? capture->dropped / options->period : capture->dropped;
    add_lost(places, no_room[0], no_room[1], &tally, "the capture reached its memory limit");
    add_lost(places, dropped, timed ? dropped * options->period : 0, &tally,
             "they came faster than they could be collected; ask for a lower rate");
    if (options->kind == CAPTURE_CPU)
        add_unsampled(capture, places, &tally);
    describe_gaps(&capture->stacks, profile, &tally);
}

int capture_profile(struct capture *capture, struct profile **out) {
    _cleanup_(places_done) struct places places;
    _cleanup_(profile_freep) struct profile *profile = profile_new();
    int r = places_init(&places);
    if (r < 0 || !profile)
        return r ?: -ENOMEM;
    places_attach(&places, profile);

    if (capture_has_ended(capture)) {
        report(capture, &places);
    } else {
        HOLD(&captures.lock);
        collector_drain();
        if (captures.wall)
            wall_flush(captures.wall);
        report(capture, &places);
    }
    r = places_status(&places);
    if (r == 0)
        *out = TAKE_PTR(profile);
    return r;
}

static void add_thread(const struct stack *stack, int64_t count, void *stacks) {
    stacks_add(stacks, stack, (int64_t[]){count, 0});
}

static void add_any_thread(const struct stack *stack, int64_t count, void *stacks) {
    struct stack nameless = *stack;
    nameless.tid = 0;
    nameless.thread_name = NULL;
    add_thread(&nameless, count, stacks);
}

/* Blocked threads are there at once; a running one needs a tick of its timer. */
static void take_threads(bool merge_threads, struct stacks *stacks) {
    for (int64_t deadline = now_ns() + THREADS_WAIT;; sleep_ns(THREADS_PERIOD)) {
        HOLD(&captures.lock);
        collector_drain();
        if (wall_current(captures.wall, NULL, NULL) == 0 || now_ns() > deadline) {
            wall_current(captures.wall, merge_threads ? add_any_thread : add_thread, stacks);
            return;
        }
    }
}

int capture_threads(bool merge_threads, struct error *error, struct profile **out) {
    _cleanup_(stacks_done) struct stacks stacks = {0};
    struct capture_options options = {CAPTURE_WALL, THREADS_PERIOD, NEVER, .ended_fd = -1};
    struct capture *capture;
    int r = capture_start(&options, error, &capture);
    if (r < 0)
        return r;
    take_threads(merge_threads, &stacks);
    capture_free(capture);

    _cleanup_(places_done) struct places places;
    _cleanup_(profile_freep) struct profile *profile = profile_new();
    r = places_init(&places);
    if (r < 0 || !profile || stacks.shortened)
        return r ?: -ENOMEM;
    places_attach(&places, profile);
    places.drops_own_frames = true;
    profile_add_type(profile, "threads", "count");
    profile_set_period(profile, "threads", "count", 1);
    profile->time_ns = clock_ns(CLOCK_REALTIME);

    struct tally tally = {0};
    add_stacks(&stacks, &places, &tally);
    describe_gaps(&stacks, profile, &tally);
    r = places_status(&places);
    if (r == 0)
        *out = TAKE_PTR(profile);
    return r;
}
