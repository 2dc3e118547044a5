#include "core/collect/internal.h"

#include <sys/eventfd.h>

#include "abi/host.h"
#include "base/file.h"
#include "core/sources/perf.h"

struct captures captures;

void captures_init(void) {
    captures = (struct captures){0};
    perf_init();
}

void captures_set_threads_allowed(bool allowed) {
    HOLD(&captures.lock);
    captures.threads_allowed = allowed;
    collector_reconfigure();
}

void captures_prepare_exec(void) {
    HOLD(&captures.lock);
    captures.no_perf_until = now_ns() + NS_PER_S;
    perf_update(0);
}

int64_t program_cpu_ns(void) {
    /* Ours first: reading a thread's clock also brings the process's up to date. */
    int64_t ours = host->own_cpu_ns();
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - ours;
}

static void flush_samples(void) {
    collector_drain();
    if (captures.wall)
        wall_flush(captures.wall);
}

static void unlink_capture(struct capture *capture) {
    struct capture **link = &captures.running;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    captures.count--;
    collector_reconfigure();
}

void capture_end_locked(struct capture *capture) {
    if (capture->ended)
        return;
    flush_samples();
    capture->ended = true;
    capture->ended_ns = now_ns();
    capture->program_cpu_ns += program_cpu_ns();
    unlink_capture(capture);
    if (captures.guard == capture) {
        captures.guard = NULL;
        host->heap_set_paused(false);
    }
    if (capture->options.ended_fd >= 0)
        eventfd_write(capture->options.ended_fd, 1);
}

static int admit(const struct capture_options *options, struct error *error) {
    if (options->kind != CAPTURE_OBJECT && !host->settings->cpu_enabled)
        return error_set(error, -EPERM,
                         "CPU and wall profiling are switched off by LIBPROCESS_ENABLE_PROFILER=0; "
                         "start the program without it");
    if (options->force && captures.guard)
        capture_end_locked(captures.guard);
    if (options->guarded && captures.guard)
        return error_set(error, -EBUSY, "CPU profiling is already running");
    if (captures.count == CAPTURES_MAX)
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
    uint64_t random;
    random_bytes(&random, sizeof random);
    for (size_t i = 0; i < CREDIT_BUCKETS; i++)
        capture->credit[i] = (int64_t)(hash_mix(random, i) % options->period);

    HOLD(&captures.lock);
    int r = admit(options, error), cause;
    if (r < 0)
        return r;
    flush_samples();
    capture->refusals = host->timers_refused(&cause);
    capture->wall_clock_ns = clock_ns(CLOCK_REALTIME);
    capture->started_ns = now_ns();
    capture->deadline = add_saturated(capture->started_ns, options->duration_ns);
    capture->program_cpu_ns = -program_cpu_ns();
    capture->next = captures.running;
    captures.running = capture;
    captures.count++;

    r = collector_reconfigure();
    if (r < 0) {
        unlink_capture(capture);
        if (r == -ENOTSUP)
            return error_set(error, r,
                             "the program's allocations do not pass through profhttp, "
                             "as it has an allocator of its own");
        return error_set(error, -EIO, "cannot start sampling: %s", errno_text(r));
    }
    if (options->guarded) {
        captures.guard = capture;
        host->heap_set_paused(true);
    }
    captures.started++;
    *out = TAKE_PTR(capture);
    return 0;
}

void capture_end(struct capture *capture) {
    HOLD(&captures.lock);
    capture_end_locked(capture);
}

bool capture_has_ended(const struct capture *capture) {
    HOLD(&captures.lock);
    return capture->ended;
}

void capture_free(struct capture *capture) {
    capture_end(capture);
    stacks_done(&capture->stacks);
    free(capture);
}

int captures_set_heap_active(bool active) {
    HOLD(&captures.lock);
    return active && captures.guard ? -EBUSY : host->heap_set_active(active);
}

void captures_get_status(struct captures_status *status) {
    HOLD(&captures.lock);
    *status = (struct captures_status){.guarded = captures.guard != NULL,
                                       .started = captures.started,
                                       .samples = captures.samples,
                                       .cut_samples = captures.cut_samples,
                                       .lost_ns = captures.lost_ns};
    host->heap_get_status(&status->heap);
    for (const struct capture *capture = captures.running; capture; capture = capture->next) {
        status->running[status->count].options = capture->options;
        status->running[status->count++].elapsed_ns = now_ns() - capture->started_ns;
    }
}
