#include "preload/service/evidence.h"

#include "base/error.h"
#include "base/hash.h"
#include "preload/evidence/file.h"
#include "preload/evidence/heap_pace.h"
#include "preload/evidence/records.h"
#include "preload/heap/control.h"
#include "preload/heap/peak.h"
#include "preload/runtime/log.h"
#include "preload/runtime/own_threads.h"
#include "preload/runtime/process.h"
#include "preload/service/keeper.h"
#include "preload/service/service.h"

/* The many processes that are gone by then never pay for a file. */
#define FIRST_DELAY (250 * NS_PER_MS)
#define RETRY_DELAY (5 * NS_PER_S)
#define AHEAD_WAIT NS_PER_S

/* Between two looks at the heap's size that its alarm asks for. */
#define REST_MIN (5 * NS_PER_MS)
#define REST_MAX (200 * NS_PER_MS)
#define SECOND_LOOK_DELAY (50 * NS_PER_MS)
#define ALARMS_PER_STEP 2
#define REST_PER_CPU_TIME 20

/* The file is written anew once it has this much more than so many times what is worth keeping. */
#define GROWTH_FACTOR 3
#define GROWTH_SLACK MIB

static struct {
    /* From the program's threads. */
    atomic_bool is_wanted_now;
    futex_t attempts;

    /* For them. */
    atomic_bool is_open, has_failed;

    /* The service thread's. */
    int64_t due;        /* of a save that nothing else would bring about */
    int64_t not_before; /* of any save */
    int64_t started_ns, seen_point_ns, saved_point_ns; /* of the history's clock */
    int64_t rest;
    size_t whole_size; /* of the records, when all were last written */
    bool has_news, is_whole;
    struct heap_pace pace;
} state;

/* A fork child keeps this, so that a tree of processes says it once. */
static atomic_bool has_complained;

static bool is_on(void) {
    return process.settings.dump_dir[0] != '\0';
}

static void complain(int code) {
    if (!atomic_exchange(&has_complained, true))
        log_message(LOG_ERROR, "process %d cannot write to PROFHTTP_DUMP_DIR (%s): %s", process.pid,
                    process.settings.dump_dir, errno_text(code));
}

static void save_after_delay(void) {
    state.has_news = true;
    state.due = state.not_before = now_ns() + FIRST_DELAY;
}

void evidence_after_fork(void) {
    if (!is_on())
        return;
    memset(&state, 0, sizeof state);
    state.started_ns = clock_ns(HISTORY_CLOCK);
    save_after_delay();
    evidence_file_after_fork();
}

void evidence_start(void) {
    if (!is_on())
        return;
    state.started_ns = clock_ns(HISTORY_CLOCK);
    save_after_delay();
    /* Later, /proc may be out of reach. */
    process_executable();
    if (access(process.settings.dump_dir, W_OK) == 0)
        return;
    int code = -errno;
    uint32_t folder =
        hash_bytes(errno, process.settings.dump_dir, strlen(process.settings.dump_dir));
    has_complained = process.tree.bad_folder == folder;
    process.tree.bad_folder = folder;
    complain(code);
}

void evidence_open_ahead(void) {
    if (!is_on() || evidence_file_is_left() || state.is_open || state.has_failed ||
        !service_is_running() || is_own_thread)
        return;
    uint32_t attempts = state.attempts;
    /* It is still set after a wait in vain. */
    if (atomic_exchange(&state.is_wanted_now, true))
        return;
    service_wake();
    for (int64_t deadline = now_ns() + AHEAD_WAIT;
         state.attempts == attempts && futex_wait(&state.attempts, attempts, deadline);)
        continue;
}

bool evidence_begin_leaving(void) {
    if (!is_on())
        return false;
    evidence_file_leave();
    return evidence_file_exists();
}

void evidence_finish_leaving(void) {
    if (is_on())
        evidence_file_remove_by_path();
}

void evidence_come_back(void) {
    if (!is_on() || !process_is_ours())
        return;
    evidence_file_come_back();
    service_wake();
}

void evidence_remove(void) {
    if (!evidence_file_is_left())
        return;
    keeper_exclude_thread();
    evidence_file_remove();
    state.is_open = false;
    /* A search of the PATH is many an exec that fails, and then one that does not. */
    save_after_delay();
}

void evidence_put_down(void) {
    if (!is_on())
        return;
    state.is_open = false;
    evidence_file_close();
}

static int64_t heap_bytes(void) {
    struct heap_stats stats;
    return heap_get_stats(&stats) == 0 ? (int64_t)(stats.allocated - stats.own_allocated) : 0;
}

static int save_heap(int64_t bytes) {
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    size_t size = evidence_file_size();
    int r = records_save_heap(bytes);
    struct heap_dump_cost cost = {clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns,
                                  evidence_file_size() - size};
    if (r == 0)
        heap_pace_note_dump(&state.pace, bytes, cost, now_ns());
    return r;
}

static int save_progress(void) {
    struct history_status status;
    struct history_point points[HISTORY_POINTS_MAX];
    keeper_get_status(&status);
    size_t count = keeper_get_points_after(state.saved_point_ns, points);
    int r = records_save_progress(&status, points, count);
    if (r == 0 && count > 0)
        state.saved_point_ns = points[count - 1].time_ns;
    return r;
}

/* Each record comes after those that it needs, so that a file that is cut anywhere makes sense. */
static int save_changes(int64_t bytes, bool with_heap) {
    if (with_heap)
        keeper_note_point();
    int r = records_save_process(state.started_ns) ?: records_save_objects() ?: records_save_interpreter() ?: save_progress();
    if (r == 0 && with_heap)
        r = save_heap(bytes);
    /* Stacks that were taken meanwhile may have brought new functions. */
    return r ?: records_save_segments() ?: records_save_interpreter();
}

static int save_everything(int64_t bytes) {
    size_t offset = evidence_file_size();
    records_forget();
    state.saved_point_ns = 0;
    int r = save_changes(bytes, true);
    if (r < 0)
        return r;
    state.is_whole = true;
    state.whole_size = evidence_file_size() - offset;
    return evidence_file_drop_before(offset);
}

static int save(int64_t bytes, bool with_heap) {
    bool is_new;
    int r = evidence_file_open(&is_new);
    state.is_open = r == 0;
    if (r < 0)
        return r;
    if (is_new || evidence_file_size() > GROWTH_FACTOR * state.whole_size + GROWTH_SLACK)
        state.is_whole = false;
    return state.is_whole ? save_changes(bytes, with_heap) : save_everything(bytes);
}

static void note_outcome(int r) {
    if (r == -ECANCELED)
        return;
    if (state.has_failed != (r < 0))
        evidence_file_set_failed(r < 0);
    state.has_failed = r < 0;
    if (r < 0) {
        complain(r);
        state.not_before = now_ns() + RETRY_DELAY;
    }
}

static void look(void) {
    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    keeper_exclude_thread();
    bool has_rung = peak_alarm_has_rung();
    peak_set_alarm(heap_pace_step(&state.pace) / ALARMS_PER_STEP);
    int64_t bytes = heap_bytes(), now = now_ns();
    bool with_heap = heap_pace_due(&state.pace, bytes, now) <= now;

    if (state.has_news || with_heap)
        note_outcome(save(bytes, with_heap));
    state.has_news = false;
    state.seen_point_ns = keeper_last_point_ns();

    /* The alarm goes by a rough count, and may ring again and again for nothing. */
    state.rest = has_rung && !with_heap ? MIN(2 * state.rest, REST_MAX) : REST_MIN;
    cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    int64_t rest = MAX(state.rest, MIN(REST_PER_CPU_TIME * cpu_ns, REST_MAX));
    state.not_before = MAX(state.not_before, now + rest);

    state.due = state.has_failed ? NEVER : heap_pace_due(&state.pace, bytes, now);
    /* The allocation that rang it may still have been under way, so we look once more. */
    if (has_rung)
        state.due = MIN(state.due, now + SECOND_LOOK_DELAY);
}

int64_t evidence_tend(void) {
    if (!is_on() || evidence_file_is_left())
        return NEVER;
    if (state.is_wanted_now) {
        state.has_news = true;
        look();
        state.is_wanted_now = false;
        futex_post(&state.attempts);
    }
    state.has_news |= keeper_last_point_ns() != state.seen_point_ns;
    if (state.has_news || peak_alarm_has_rung())
        state.due = 0;
    if (state.due != NEVER && now_ns() >= MAX(state.due, state.not_before))
        look();
    return state.due == NEVER ? NEVER : MAX(state.due, state.not_before);
}
