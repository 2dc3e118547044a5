#include "core/collect/capture.h"

#include "abi/host.h"
#include "base/file.h"
#include "core/collect/collector.h"

void captures_set_threads_allowed(bool allowed) {
    HOLD(&collector.lock);
    collector.threads_allowed = allowed;
    collector_reconfigure();
}

static int admit(const struct capture_options *options, struct error *error) {
    if (collector.sources[options->kind]->weighing == WEIGH_TIME && !host->settings->cpu_enabled)
        return error_set(error, -EPERM,
                         "CPU and wall profiling are switched off by LIBPROCESS_ENABLE_PROFILER=0; "
                         "start the program without it");
    if (options->force && collector.guard)
        collector_end(collector.guard);
    if (options->guarded && collector.guard)
        return error_set(error, -EBUSY, "CPU profiling is already running");
    if (collector.count == CAPTURES_MAX)
        return error_set(error, -EAGAIN, "too many captures: %d are running; wait for one to end",
                         CAPTURES_MAX);
    return 0;
}

int capture_start(const struct capture_options *options, struct error *error,
                  struct capture **out) {
    _cleanup_(freep) struct capture *capture = calloc(1, sizeof *capture);
    if (!capture)
        return -ENOMEM;
    capture->options = *options;
    /* So that a thread that runs for a tenth of a period has a tenth of a chance to be counted. */
    uint64_t random;
    random_bytes(&random, sizeof random);
    for (size_t i = 0; i < CARRY_BUCKETS; i++)
        capture->carry[i] = (int64_t)(hash_mix(random, i) % options->period);

    HOLD(&collector.lock);
    int r = admit(options, error);
    if (r < 0)
        return r;
    r = collector_add(capture);
    if (r == -ENOTSUP)
        return error_set(error, r,
                         "the program's allocations do not pass through profhttp, "
                         "as it has an allocator of its own");
    if (r < 0)
        return error_set(error, -EIO, "cannot start sampling: %s", errno_text(r));
    *out = TAKE_PTR(capture);
    return 0;
}

void capture_end(struct capture *capture) {
    HOLD(&collector.lock);
    collector_end(capture);
}

bool capture_has_ended(const struct capture *capture) {
    HOLD(&collector.lock);
    return capture->ended;
}

void capture_free(struct capture *capture) {
    capture_end(capture);
    sums_done(&capture->tally.sums);
    timeline_done(&capture->tally.timeline);
    free(capture);
}

void captures_flush(void) {
    HOLD(&collector.lock);
    collector_flush();
}

int captures_set_heap_active(bool active) {
    HOLD(&collector.lock);
    return active && collector.guard ? -EBUSY : host->heap_set_active(active);
}

void captures_get_status(struct captures_status *status) {
    HOLD(&collector.lock);
    *status = (struct captures_status){.guarded = collector.guard != NULL,
                                       .started = collector.started,
                                       .samples = collector.samples,
                                       .cut_samples = collector.cut_samples,
                                       .lost_ns = collector.lost_ns};
    host->heap_get_status(&status->heap);
    for (const struct capture *capture = collector.running; capture; capture = capture->next) {
        if (capture->options.feeds_history)
            continue;
        status->running[status->count].options = capture->options;
        status->running[status->count++].elapsed_ns = now_ns() - capture->tally.started_ns;
    }
}
