#include "core/record/recorder.h"

#include "abi/host.h"
#include "base/lock.h"
#include "core/record/record_run.h"
#include "core/record/record_signal.h"
#include "lib/symbol/symbolize.h"

static struct {
    struct lock lock; /* over the two recordings */
    struct signal_recording by_signal;
    struct run_recording whole_run;
    bool has_started;

    struct lock thread_lock; /* over starting the thread, and its choice to end */
    futex_t wake, thread_runs;
    atomic_uint toggles;
    atomic_bool stopping;
} recorder;

void recorder_init(void) {
    memset(&recorder, 0, sizeof recorder);
}

static int64_t work(void) {
    HOLD(&recorder.lock);
    for (; recorder.toggles > 0; recorder.toggles--)
        signal_recording_toggle(&recorder.by_signal);
    int64_t signal_due = signal_recording_tend(&recorder.by_signal);
    int64_t run_due = run_recording_tend(&recorder.whole_run);
    host->heap_release_own();
    return MIN(signal_due, run_due);
}

/* Whether the thread may end: it may not if it was woken since it last looked. */
static bool retire(uint32_t seen) {
    HOLD(&recorder.thread_lock);
    if (recorder.wake != seen && !recorder.stopping)
        return false;
    recorder.thread_runs = 0;
    futex_wake(&recorder.thread_runs);
    return true;
}

static void *run(void *unused) {
    symbolize_prepare_thread();
    for (;;) {
        /* Read first, so that a wake-up from here on ends the wait below at once. */
        uint32_t seen = recorder.wake;
        int64_t next_due = recorder.stopping ? NEVER : work();
        if (next_due == NEVER && retire(seen))
            return unused;
        futex_wait(&recorder.wake, seen, next_due);
    }
}

/* Returns whether a thread will see to the work. */
static bool wake_thread(void) {
    HOLD(&recorder.thread_lock);
    futex_post(&recorder.wake);
    if (!recorder.thread_runs) {
        recorder.stopping = false;
        recorder.thread_runs = host->spawn("profhttp-record", run, NULL) == 0;
    }
    return recorder.thread_runs;
}

static void wake(void) {
    if (!wake_thread())
        work();
}

void recorder_start(void) {
    if (!recorder.has_started)
        run_recording_start(&recorder.whole_run);
    recorder.has_started = true;
    if (run_recording_needs_tending(&recorder.whole_run) || recorder.by_signal.current.is_running ||
        recorder.toggles > 0)
        wake();
}

void recorder_stop(void) {
    recorder.stopping = true;
    futex_post(&recorder.wake);
    futex_await(&recorder.thread_runs, 0, NEVER);
}

void recorder_toggle(void) {
    recorder.toggles++;
    wake();
}

void recorder_flush(bool exiting) {
    HOLD(&recorder.lock);
    signal_recording_finish(&recorder.by_signal);
    run_recording_finish(&recorder.whole_run, exiting);
}
