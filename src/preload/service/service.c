#include "preload/service/service.h"

#include "base/error.h"
#include "preload/heap/builtin_start.h"
#include "preload/runtime/errands.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/interrupted.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/log.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"
#include "preload/service/end_watch.h"
#include "preload/service/evidence.h"
#include "preload/service/service_loop.h"
#include "preload/tree/link.h"

#define START_WAIT (5 * NS_PER_S)
#define STOP_WAIT (10 * NS_PER_S)
#define REMOVAL_WAIT (500 * NS_PER_MS)
#define ANSWERS_WAIT (4 * NS_PER_S)
#define FILE_WAIT (60 * NS_PER_S)

/* Our threads are stuck, most likely on a lock of the program's, if one stays inside the gate for
 * so many looks, or if none runs for so many. Counting looks allows for a process being stopped. */
#define LOOK_INTERVAL (100 * NS_PER_MS)
#define LOOKS_IN_GATE_MAX 20
#define LOOKS_AT_REST_MAX 40

/* The same if a handler is on top of malloc, and the service thread does not even take the event:
 * it reads the allocator's statistics, under the allocator's locks, every second. */
#define LOOKS_UNHEARD_MAX 20

/* Held to end or start our threads, but not while they are paused: the program's call may pass
 * through another preload, which may wait for a thread that also wants a pause. */
static struct lock control;
static unsigned pausers;
static bool is_to_resume;

static THREAD_LOCAL bool pausing;
static atomic_bool running;
static atomic_bool put_off; /* it should be running */

/* What the calling thread has set aside while it waits for ours, which might wait for the same. */
struct truce {
    uint64_t signal_mask;
    unsigned loader_depth, gate_closures;
};

static struct truce truce_begin(void) {
    struct truce truce = {.signal_mask = signals_block(EVERY_SIGNAL)};
    truce.loader_depth = loader_list_lend();
    truce.gate_closures = gate_lift();
    return truce;
}

static void truce_end(const struct truce *truce) {
    gate_lower(truce->gate_closures);
    loader_list_reclaim(truce->loader_depth);
    signals_restore(truce->signal_mask);
}

/* Until the block ends. No handler of the program's runs meanwhile, as it might call us again. */
#define TRUCE _cleanup_(truce_end) __attribute__((unused)) struct truce truce_ = truce_begin()

static void launch(bool new_tree) {
    const struct settings *settings = &process.settings;
    bool serves =
        new_tree ? settings->port != PORT_OFF && !settings->access_is_bad : process.tree.port != 0;
    put_off = false;
    loop.gave_way = false;
    if (!serves && !settings->signal && !settings->output[0] && !settings->dump_dir[0])
        return;
    if (settings->signal || settings->dump_dir[0] || settings->log == LOG_DEBUG)
        log_thread_start();

    loop.founds = new_tree;
    loop.settled = 0;
    loop.events &= ~(EVENT_STOP | EVENT_GIVE_WAY);
    loop.failure.message[0] = '\0';
    bool was_owner = loop.was_owner;
    int r = own_thread_spawn("profhttp", service_loop, NULL);
    running = true;
    if (r == -EAGAIN) {
        loop.away_until = now_ns() + SHORTAGE_TIME;
        loop.gave_way = true;
    }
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
    end_watch_mark_main();
    launch(new_tree);
}

void service_start_in_child(bool may_allocate) {
    /* A signal handler has forked in a pause, and the call that it is for may be yet to come. */
    if (pausing) {
        is_to_resume = true;
        return;
    }
    KEEP_ERRNO;
    put_off = true;
    if (may_allocate && now_ns() >= loop.away_until) {
        TRUCE;
        launch(false);
    }
}

static void come_back(void) {
    if (!(put_off || loop.gave_way) || pausing || !process_is_ours() || interrupted_at_bad_moment())
        return;
    KEEP_ERRNO;
    TRUCE;
    if (!lock_acquire_until(&control, 0))
        return;
    if (pausers == 0 && (put_off || loop.gave_way) && own_threads_wait_gone(0))
        launch(false);
    lock_release(&control);
}

void service_catch_up(void) {
    if (process_is_ours())
        log_flush();
    if ((put_off || loop.gave_way) && now_ns() >= loop.away_until)
        come_back();
}

bool service_note_shortage(bool give_way) {
    TRUCE;
    loop.away_until = now_ns() + SHORTAGE_TIME;
    if (give_way)
        service_loop_post(EVENT_GIVE_WAY);
    return !own_threads_wait_gone(0);
}

void service_after_fork(void) {
    control = (struct lock){0};
    pausers = pausing;
    is_to_resume = false;
    running = false;
    put_off = false;
    loop = (struct service_loop){.away_until = loop.away_until};
    end_watch_mark_main();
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

_realigns_ void service_load_core_ahead(void) {
    if (interrupted_at_bad_moment())
        return;
    builtin_start_ahead();
    service_loop_load_ahead();
    TRUCE;
    evidence_open_ahead();
}

static bool stop_for_pause(void) {
    TRUCE;
    pausing = true;
    HOLD(&control);
    if (running || put_off) {
        stop();
        put_off = false;
        loop.gave_way = false;
        is_to_resume = true;
    }
    pausing = is_to_resume;
    pausers += pausing;
    return pausing;
}

static _realigns_ bool begin_pause(bool puts_files_out_of_reach) {
    if (pausing || is_own_thread)
        return false;
    KEEP_ERRNO;
    errand_begin();
    if (process_is_ours()) {
        if (running && puts_files_out_of_reach)
            service_load_core_ahead();
        if (stop_for_pause())
            return true;
    }
    errand_end();
    return false;
}

bool service_pause(void) {
    return begin_pause(true);
}

bool service_pause_briefly(void) {
    return begin_pause(false);
}

static void resume(bool restart) {
    bool is_bad_moment = restart && interrupted_at_bad_moment();
    TRUCE;
    HOLD(&control);
    is_to_resume &= restart;
    if (--pausers == 0) {
        if (is_to_resume && !running && is_bad_moment) {
            put_off = true;
            log_line(LOG_ERROR, "profhttp: the program changed its privileges in a signal handler, "
                                "so profiling waits until it next forks or starts a thread");
        } else if (is_to_resume && !running) {
            launch(false);
        }
        is_to_resume = false;
    }
    pausing = false;
}

_realigns_ void service_resume(bool restart) {
    KEEP_ERRNO;
    if (process_is_ours())
        resume(restart);
    errand_end();
}

void service_end(void) {
    service_flush(true);
    HOLD(&control);
    if (running)
        stop();
    put_off = false;
    loop.gave_way = false;
    is_to_resume = false;
}

/* Without the core there is only the evidence to remove, which the caller can mostly do itself. */
static int64_t flush_patience(void) {
    return !loop.uses_core ? REMOVAL_WAIT : loop.writes_files ? FILE_WAIT : ANSWERS_WAIT;
}

static void await_flush(uint32_t flushes) {
    int64_t deadline = now_ns() + flush_patience();
    int64_t cpu_ns = own_threads_cpu_ns();
    unsigned looks_in_gate = 0, looks_at_rest = 0, looks_unheard = 0;
    while (loop.flushes == flushes && now_ns() < deadline) {
        futex_await(&loop.flushes, flushes + 1, now_ns() + LOOK_INTERVAL);
        int64_t cpu_before = cpu_ns;
        cpu_ns = own_threads_cpu_ns();
        looks_in_gate = gate_is_occupied() ? looks_in_gate + 1 : 0;
        looks_at_rest = cpu_ns == cpu_before ? looks_at_rest + 1 : 0;
        looks_unheard += (loop.events & (EVENT_EXIT | EVENT_EXEC)) != 0;
        if (looks_in_gate == LOOKS_IN_GATE_MAX || looks_at_rest == LOOKS_AT_REST_MAX ||
            (looks_unheard == LOOKS_UNHEARD_MAX && interrupted_at_bad_moment())) {
            log_line(LOG_ERROR, "profhttp: the last profile may be lost: the program is leaving, "
                                "and the profiler still waits for a lock or a file");
            return;
        }
    }
}

void service_flush(bool exiting) {
    if (is_own_thread || !process_is_ours())
        return;
    /* A recording went on while our threads were away, and only they can write it. */
    if (loop.gave_way && loop.uses_core && loop.writes_files)
        come_back();
    loop.leaving_at = now_ns();
    bool has_evidence = evidence_begin_leaving();
    /* Read first, since the thread also counts up as it ends. */
    uint32_t flushes = loop.flushes;
    if (running && (loop.uses_core || has_evidence) && loop.bell.tid != 0) {
        /* Unlike a truce, this can be long, so the program's signals still arrive. */
        unsigned loader_depth = loader_list_lend(), gate_closures = gate_lift();
        service_loop_post(exiting ? EVENT_EXIT : EVENT_EXEC);
        await_flush(flushes);
        gate_lower(gate_closures);
        loader_list_reclaim(loader_depth);
    }
    evidence_finish_leaving();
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
