#include "preload/service/service.h"

#include "base/error.h"
#include "preload/runtime/log.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/service/core_loader.h"
#include "preload/service/service_loop.h"

#define START_WAIT (5 * NS_PER_S)
#define STOP_WAIT (10 * NS_PER_S)
#define ANSWERS_WAIT (4 * NS_PER_S)
#define FILE_WAIT (60 * NS_PER_S)

/* Held from a pause to its resume. */
static struct lock control;
static THREAD_LOCAL bool pausing;
static atomic_bool running;

static void launch(bool new_tree) {
    const struct settings *settings = &process.settings;
    bool serves =
        new_tree ? settings->port != PORT_OFF && !settings->access_is_bad : process.tree.port != 0;
    if (!serves && !settings->signal && !settings->output[0])
        return;
    if (settings->signal || settings->log == LOG_DEBUG)
        log_thread_start();

    loop.founds = new_tree;
    loop.settled = 0;
    loop.events &= ~EVENT_STOP;
    loop.failure.message[0] = '\0';
    bool was_owner = loop.was_owner;
    int r = own_thread_spawn("profhttp", service_loop, NULL);
    running = true;
    if (r < 0)
        error_format(&loop.failure, "no server in process %d: cannot start a thread: %s",
                     process.pid, errno_text(r));

    /* The port listens when main starts, also after an exec. Other processes need not wait. */
    bool waits = new_tree || was_owner || settings->output[0] || process_founded_tree();
    bool outcome_is_known =
        waits && (r < 0 || futex_await(&loop.settled, 1, now_ns() + START_WAIT));
    if (outcome_is_known && loop.failure.message[0])
        log_message(new_tree || was_owner ? LOG_ERROR : LOG_DEBUG, "%s", loop.failure.message);
    log_flush();
}

void service_start(bool new_tree) {
    KEEP_ERRNO;
    launch(new_tree);
}

void service_after_fork(void) {
    control = (struct lock){0};
    running = pausing = false;
    loop = (struct service_loop){0};
}

static void stop(void) {
    service_loop_post(EVENT_STOP);
    log_thread_stop();
    if (!own_threads_wait_gone(now_ns() + STOP_WAIT))
        log_message(LOG_ERROR, "no server in process %d: its threads did not stop in time",
                    process.pid);
    else
        running = false;
    log_flush();
}

bool service_pause(void) {
    if (pausing || is_own_thread || !process_is_ours())
        return false;
    KEEP_ERRNO;
    /* Afterwards its files may be out of reach. */
    if (running)
        core_load_ahead();
    pausing = true;
    lock_acquire(&control);
    if (running) {
        stop();
        return true;
    }
    lock_release(&control);
    pausing = false;
    return false;
}

void service_resume(bool restart) {
    KEEP_ERRNO;
    if (restart && !running)
        launch(false);
    lock_release(&control);
    pausing = false;
}

void service_end(void) {
    service_flush(true);
    HOLD(&control);
    if (running)
        stop();
}

void service_flush(bool exiting) {
    if (is_own_thread || !process_is_ours())
        return;
    loop.leaving_at = now_ns();
    if (running && loop.uses_core && loop.tid != 0) {
        uint32_t flushes = loop.flushes;
        int64_t deadline = now_ns() + (loop.writes_files ? FILE_WAIT : ANSWERS_WAIT);
        service_loop_post(exiting ? EVENT_EXIT : EVENT_EXEC);
        while (loop.flushes == flushes && futex_wait(&loop.flushes, flushes, deadline))
            continue;
    }
    log_flush();
}

void service_wake(void) {
    service_loop_post(EVENT_LOOK);
}

void service_toggle(void) {
    loop.toggles++;
    service_wake();
}

bool service_is_running(void) {
    return running;
}
