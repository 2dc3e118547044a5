#include "preload/signals/parking.h"

#include <fcntl.h>
#include <stdio.h>

#include "preload/history/segments.h"
#include "preload/runtime/process.h"
#include "preload/sampler/perf.h"
#include "preload/sampler/sample.h"
#include "preload/sampler/timers.h"
#include "preload/signals/masks.h"

/* Only our threads can close perf events. They look several times within this time. */
#define PERF_PATIENCE (500 * NS_PER_MS)

/* How long the program's threads must have sent each other no SIGPROF, for ticks to resume. */
#define QUIET_TIME (2 * NS_PER_S)

static _Atomic int64_t first_parked_ns, giving_way_until_ns;

/* A thread that did not start through us has a slot if it was adopted, but does not know which. */
static struct thread *own_slot(void) {
    if (current_thread)
        return current_thread;
    struct thread *threads;
    pid_t tid = sys_gettid();
    for (size_t i = 0, count = threads_all(&threads); i < count; i++)
        if (threads[i].tid == tid)
            return &threads[i];
    return NULL;
}

bool parking_was_needed(void) {
    return first_parked_ns != 0;
}

bool parking_is_parked(void) {
    const struct thread *thread = parking_was_needed() ? own_slot() : NULL;
    return thread && thread->is_parked;
}

/* Nothing says whether a signal was for the thread or the process, except that tgkill() sent it.
 * The thread's id stands for the process here: only so may it pass on the kernel's own codes. */
static void send_again(const siginfo_t *info) {
    if (info->si_code == SI_TKILL)
        sys_call(SYS_rt_tgsigqueueinfo, sys_getpid(), sys_gettid(), SIGPROF, info);
    else if (sys_call(SYS_rt_sigqueueinfo, sys_gettid(), SIGPROF, info) < 0)
        sys_call(SYS_kill, sys_getpid(), SIGPROF);
}

void parking_drop_ticks(void) {
    const uint64_t set = PROF;
    const struct timespec no_wait = {0};
    /* One can be pending for the thread, and one for the process. */
    siginfo_t taken[2] = {0};
    size_t kept = 0;
    while (kept < ELEMENTSOF(taken) && sys_call(SYS_rt_sigtimedwait, &set, &taken[kept], &no_wait,
                                                KERNEL_SIGSET_SIZE) == SIGPROF)
        kept += !sample_signal_is_ours(&taken[kept]);
    for (size_t i = 0; i < kept; i++)
        send_again(&taken[i]);
}

static void wait_for_perf_events_to_close(void) {
    const struct timespec moment = {.tv_nsec = NS_PER_MS};
    while (perf_is_on() && sys_clock_ns(CLOCK_MONOTONIC) < first_parked_ns + PERF_PATIENCE)
        sys_call(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &moment, NULL);
}

void parking_park(void) {
    struct thread *thread = own_slot();
    if (!thread || thread->is_parked || !process_is_ours())
        return;
    int64_t never = 0;
    atomic_compare_exchange_strong(&first_parked_ns, &never, sys_clock_ns(CLOCK_MONOTONIC));
    timers_park(thread, true);
    wait_for_perf_events_to_close();
    parking_drop_ticks();
}

void parking_give_way(void) {
    giving_way_until_ns = sys_clock_ns(CLOCK_MONOTONIC) + QUIET_TIME;
    parking_park();
    history_note_activity();
}

static bool is_giving_way(void) {
    return giving_way_until_ns != 0 && sys_clock_ns(CLOCK_MONOTONIC) < giving_way_until_ns;
}

void parking_resume(void) {
    if (parking_is_parked() && !is_giving_way() && process_is_ours())
        timers_park(own_slot(), false);
}

void parking_defer(const siginfo_t *info, ucontext_t *context) {
    uint64_t believed = masks_as_believed(sigset_bits(&context->uc_sigmask));
    context->uc_sigmask.__val[0] = believed;
    parking_park();
    send_again(info);
}

static bool has_unblocked(pid_t tid) {
    char path[64], status[4096];
    snprintf(path, sizeof path, "/proc/self/task/%d/status", tid);
    _cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? -1 : read(fd, status, sizeof status - 1);
    status[MAX(size, 0)] = '\0';
    const char *field = strstr(status, "\nSigBlk:");
    return field && !(strtoull(field + strlen("\nSigBlk:"), NULL, 16) & PROF);
}

void parking_tend(void) {
    if (!parking_was_needed())
        return;
    /* A parked thread adds nothing to the history, so nothing else may bring us back here. */
    if (is_giving_way()) {
        history_note_activity();
        return;
    }
    struct thread *threads;
    for (size_t i = 0, count = threads_all(&threads); i < count; i++) {
        struct thread *thread = &threads[i];
        pid_t tid = thread->tid;
        if (tid == 0 || !thread->is_parked || !has_unblocked(tid))
            continue;
        HOLD(&thread->lock);
        if (thread->tid == tid)
            timers_park(thread, false);
    }
}
