#include "core/sources/threads.h"

#include <fcntl.h>

#include "base/file.h"
#include "core/collect/report.h"
#include "core/locks/deadlocks.h"
#include "core/locks/labels.h"
#include "core/locks/sentences.h"
#include "core/sources/wall.h"
#include "lib/frames/gaps.h"

/* A blocked thread's stack is there at once. A running one's needs a tick of its timer. */
#define PERIOD (4 * NS_PER_MS)
#define WAIT_FOR_RUNNING (300 * NS_PER_MS)

struct dump {
    struct sums *sums;
    struct waiters waiters;
    bool merge_threads;
};

static void add_thread(const struct origin *thread, void *context) {
    struct dump *dump = context;
    const struct waiter *waiter = waiters_find(&dump->waiters, thread);
    _cleanup_(labels_unrefp) struct labels *labels = waiter ? waiter_labels(waiter, thread) : NULL;
    struct origin origin = *thread;
    origin.labels = labels ?: origin.labels;
    if (dump->merge_threads && !(waiter && waiter->deadlock))
        origin_set_thread(&origin, 0, "");
    sums_add(dump->sums, &origin, (int64_t[]){1, 0});
}

static int add_threads(bool merge_threads, struct sums *sums) {
    struct dump dump = {sums, .merge_threads = merge_threads};
    int r = waiters_init(&dump.waiters);
    if (r == 0)
        wall_visit_threads(add_thread, &dump);
    waiters_done(&dump.waiters);
    return sums->shortened || sums->lost[0] > 0 ? -ENOMEM : r;
}

static int take_stacks(bool merge_threads, struct error *error, struct sums *sums) {
    _cleanup_(capture_freep) struct capture *capture = NULL;
    struct capture_options options = {CAPTURE_WALL, PERIOD, NEVER, .ended_fd = -1};
    int r = capture_start(&options, error, &capture);
    if (r < 0)
        return r;
    for (int64_t deadline = now_ns() + WAIT_FOR_RUNNING;; sleep_ns(PERIOD)) {
        HOLD(&collector.lock);
        collector_drain();
        if (wall_has_every_stack() || now_ns() > deadline)
            return add_threads(merge_threads, sums);
    }
}

static void start_dump(struct profile *profile) {
    profile_add_type(profile, "threads", "count");
    profile_set_period(profile, "threads", "count", 1);
    profile->time_ns = clock_ns(CLOCK_REALTIME);
}

/* 1 or 0, or a negative errno. */
static int has_deadlock(void) {
    HOLD(&collector.lock);
    _cleanup_(waiters_done) struct waiters waiters;
    int r = waiters_init(&waiters);
    for (size_t i = 0; r == 0 && i < waiters.count; i++)
        r = waiters.items[i].deadlock != 0;
    return r;
}

int capture_threads(bool merge_threads, struct error *error, struct profile **out) {
    _cleanup_(sums_done) struct sums sums = {0};
    struct report report = {0};
    int r = take_stacks(merge_threads, error, &sums) ?: builder_init(&report.builder, false);
    if (r == 0) {
        struct profile *profile = report.builder.profile;
        start_dump(profile);
        for (size_t i = 0; i < sums.count; i++)
            report_add(&report, &sums.items[i].origin, sums.items[i].values);
        lock_labels_name(&report.builder);
        sentences_warn_of_deadlocks(profile);
        report_gaps(&report);
        r = builder_finish(&report.builder, out);
    }
    builder_done(&report.builder);
    return r;
}

int capture_threads_if_deadlocked(struct error *error, struct profile **out) {
    _cleanup_(closep) int probe = open("/proc/thread-self/syscall", O_RDONLY | O_CLOEXEC);
    if (probe < 0)
        return error_set(error, -ENOTSUP, "cannot look for deadlocks: " WHY_UNAVAILABLE);
    int r = has_deadlock();
    if (r != 0)
        return r < 0 ? r : capture_threads(false, error, out);
    *out = profile_new();
    if (!*out)
        return -ENOMEM;
    start_dump(*out);
    return profile_status(*out);
}
