#include "core/sources/wall.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "abi/host.h"
#include "base/array.h"
#include "core/collect/report.h"
#include "core/procfs/proc.h"
#include "core/rewalk/blocked.h"
#include "core/sources/sources.h"

#define PERIOD_MIN NS_PER_MS

/* A thread that has not run for a while is idle. A tick looks at only some of the idle threads, in
 * turns, but at each at least once in GAP_MAX. */
#define IDLE_AFTER NS_PER_S
#define LOOKS_PER_TICK 128
#define GAP_MAX (100 * NS_PER_MS)

/* A long wait is emitted in parts, so that the history has it even if nobody asks before it ends.
 */
#define FLUSH_INTERVAL (10 * NS_PER_S)

/* States, as /proc spells them. */
#define RUNNING 'R'
#define SLEEPING 'S'

/* A stack, with the labels that the thread had then. */
struct position {
    struct stack *stack;
    char labels[LABELS_SIZE];
    size_t labels_size;
};

struct watched {
    pid_t tid;
    char name[THREAD_NAME_SIZE];
    char state;
    bool awaits_gil;
    long call;      /* the system call that it is blocked in, or -1 */
    int64_t cpu_ns; /* at the last look */
    int64_t looked_at, idle_at;
    int64_t accounted_until;
    int64_t running_ns; /* accounted, but not emitted until there is a stack for it */
    bool was_sampled;
    struct position blocked, running;
};

/* There is one only while a wall capture runs. */
static struct {
    struct watched *threads; /* by slot */
    size_t count, capacity;
    int64_t period, ticked_at, next_tick, flushed_at;
    uint64_t ticks;
    bool has_proc;
    uint64_t frames[MIXED_FRAMES_MAX + 1];
    uint8_t copy[BLOCKED_STACK_MAX];
} * wall;

#define FOREACH_WATCHED(watched)                                                                   \
    for (struct watched *watched = wall->threads; watched < wall->threads + wall->count;           \
         watched++)                                                                                \
        if (watched->tid != 0)

static struct capture *history_feed; /* never ends */

void wall_init(void) {
    wall = NULL;
    history_feed = NULL;
}

int wall_feed_history(struct error *error) {
    struct capture_options options = {CAPTURE_WALL, HISTORY_WALL_PERIOD, NEVER,
                                      .feeds_history = true, .ended_fd = -1};
    return history_feed ? 0 : capture_start(&options, error, &history_feed);
}

static void forget(struct watched *watched) {
    stack_unref(watched->blocked.stack);
    stack_unref(watched->running.stack);
    *watched = (struct watched){0};
}

/* Takes the reference. */
static void set_stack(struct position *position, struct stack *stack) {
    stack_unref(position->stack);
    position->stack = stack;
}

static const char *state_name(char state) {
    switch (state) {
    case 'D':
        return "uninterruptible";
    case 'T':
    case 't':
        return "stopped";
    default:
        return "sleeping";
    }
}

static char *append_label(char *end, const char *key, const char *value) {
    return stpcpy(stpcpy(end, key) + 1, value) + 1;
}

/* The caller lets go of the origin's labels. */
static struct origin origin_of(const struct watched *watched, bool running) {
    const struct position *position = running ? &watched->running : &watched->blocked;
    char text[EVENT_LABELS_SIZE], number[24];
    char *end = mempcpy(text, position->labels, position->labels_size);
    end = append_label(end, "state", running ? "running" : state_name(watched->state));
    if (!running && watched->call >= 0) {
        snprintf(number, sizeof number, "%ld", watched->call);
        end = append_label(end, "syscall", blocked_call_name(watched->call) ?: number);
    }
    if (!running && watched->awaits_gil)
        end = append_label(end, "gil", "waiting");
    struct labels *labels = labels_intern(text, end - text);
    struct origin origin = {labels ? position->stack : NULL, labels};
    origin_set_thread(&origin, watched->tid, watched->name);
    return origin;
}

/* For time that ends where the thread's accounts do. */
static void emit(const struct watched *watched, bool running, int64_t ns) {
    struct event event = {CAPTURE_WALL, watched->accounted_until, ns, origin_of(watched, running)};
    collector_emit(&event);
    labels_unref(event.origin.labels);
}

/* Puts the time up to then down to the state that the thread was last seen in. */
static void account(struct watched *watched, int64_t until) {
    int64_t ns = until - watched->accounted_until;
    if (ns <= 0)
        return;
    watched->accounted_until = until;
    if (watched->state == RUNNING)
        watched->running_ns += ns;
    else
        emit(watched, false, ns);
}

static void emit_running_time(struct watched *watched) {
    if (watched->running_ns > 0)
        emit(watched, true, watched->running_ns);
    watched->running_ns = 0;
}

static int64_t cpu_time(pid_t tid) {
    return clock_ns(thread_clock(tid, CPU_CLOCK_EXACT));
}

static struct stack *read_blocked_stack(const struct watched *watched, size_t slot, uintptr_t sp,
                                        uintptr_t pc) {
    size_t count;
    bool whole = blocked_walk(slot, sp, pc, wall->copy, wall->frames, &count);
    /* If it ran meanwhile, the stack may be torn. Only its innermost frame is sure. */
    if (cpu_time(watched->tid) != watched->cpu_ns) {
        count = MIN(count, 1);
        whole = false;
    }
    if (!whole)
        wall->frames[count++] = MARKER_FRAME(MARKER_CUT);
    return stack_intern(wall->frames, count);
}

static bool awaits_gil(size_t slot, const struct proc_syscall *call) {
    struct interpreter_lock gil;
    return call->number == SYS_futex && host->interpreter_get_lock(slot, &gil) &&
           call->arguments[0] >= gil.futexes.start && call->arguments[0] < gil.futexes.end;
}

/* Finds out where a thread that has run is now. */
static void examine(struct watched *watched, size_t slot) {
    struct proc_stat stat = {.state = RUNNING};
    struct proc_syscall call = {.number = -1};
    watched->state = RUNNING;
    int r = wall->has_proc ? proc_read_syscall(watched->tid, &call) : -ENOENT;
    watched->call = call.number;
    if (r == -EBUSY && watched->name[0])
        return;
    if (wall->has_proc && proc_read_stat(getpid(), watched->tid, &stat) == 0)
        memcpy(watched->name, stat.name, THREAD_NAME_SIZE - 1);
    if (r == -EBUSY || (r < 0 && stat.state == RUNNING))
        return;

    set_stack(&watched->blocked, r < 0 ? stack_of_marker(MARKER_UNAVAILABLE)
                                       : read_blocked_stack(watched, slot, call.sp, call.pc));
    watched->awaits_gil = r == 0 && awaits_gil(slot, &call);
    watched->blocked.labels_size = host->thread_labels(slot, watched->blocked.labels);
    watched->state = stat.state == RUNNING ? SLEEPING : stat.state;
}

static bool has_torn_stack(const struct watched *watched) {
    const struct stack *stack = watched->blocked.stack;
    return watched->state != RUNNING && stack && stack_ends_in(stack, MARKER_CUT) &&
           stack_depth(stack) <= 2;
}

/* A thread that woke while its stack was read may well block again in the same place. */
static void examine_again(struct watched *watched, size_t slot) {
    struct watched first = *watched;
    watched->cpu_ns = cpu_time(watched->tid);
    examine(watched, slot);
    if (watched->state == RUNNING) {
        watched->state = first.state;
        watched->call = first.call;
        watched->cpu_ns = first.cpu_ns;
    }
}

static void look(struct watched *watched, size_t slot, int64_t now) {
    int64_t cpu_ns = cpu_time(watched->tid), looked_before = watched->looked_at;
    bool has_not_run = cpu_ns == watched->cpu_ns;
    watched->looked_at = now;
    if (has_not_run && watched->state != RUNNING)
        return;

    /* It moved at some time between the two looks, most likely halfway. But an idle thread skips
     * ticks, and so long a gap would hide a short run: there the thread's clock says how long. */
    bool skipped_ticks = looked_before != 0 && looked_before < wall->ticked_at;
    if (skipped_ticks && cpu_ns > watched->cpu_ns) {
        int64_t ran = MIN(cpu_ns - watched->cpu_ns, now - watched->accounted_until);
        watched->accounted_until += ran;
        watched->running_ns += ran;
        account(watched, now);
    } else {
        account(watched, (looked_before + now) / 2);
    }
    /* At the very first tick, nothing is known of who runs. */
    if (wall->ticked_at != 0)
        watched->idle_at = now + IDLE_AFTER;
    watched->cpu_ns = cpu_ns;

    if (has_not_run && !wall->has_proc) {
        watched->state = SLEEPING;
        set_stack(&watched->blocked, stack_of_marker(MARKER_UNAVAILABLE));
        return;
    }
    examine(watched, slot);
    if (has_torn_stack(watched))
        examine_again(watched, slot);
}

/* The slot has another thread than at the last tick, or none. */
static void replace_thread(struct watched *watched, pid_t tid, int64_t now) {
    if (watched->tid != 0) {
        account(watched, (watched->looked_at + now) / 2);
        emit_running_time(watched);
        forget(watched);
    }
    if (tid == 0)
        return;
    int64_t born = wall->ticked_at ? (wall->ticked_at + now) / 2 : now;
    *watched = (struct watched){.tid = tid,
                                .state = RUNNING,
                                .cpu_ns = INT64_MIN,
                                .accounted_until = born,
                                .running.stack = stack_of_marker(MARKER_RUNNING)};
}

/* Looks at the threads. -ENOMEM if some must wait for a later tick. */
static int tick(int64_t now) {
    size_t slots = host->thread_slots();
    int r = ARRAY_RESERVE(wall->threads, wall->capacity, slots);
    while (r == 0 && wall->count < slots)
        wall->threads[wall->count++] = (struct watched){0};

    size_t stride = wall->count / LOOKS_PER_TICK + 1;
    wall->ticks++;
    for (size_t slot = 0; slot < wall->count; slot++) {
        struct watched *watched = &wall->threads[slot];
        struct thread_info thread;
        host->thread_describe(slot, &thread);
        if (watched->tid != thread.tid)
            replace_thread(watched, thread.tid, now);
        bool is_idle = now >= watched->idle_at && watched->state != RUNNING;
        bool has_turn = (slot + wall->ticks) % stride == 0 || now - watched->looked_at >= GAP_MAX;
        if (watched->tid != 0 && (!is_idle || has_turn))
            look(watched, slot, now);
    }
    wall->ticked_at = now;
    return r;
}

static void flush(void) {
    int64_t now = now_ns();
    wall->flushed_at = now;
    FOREACH_WATCHED(watched) {
        account(watched, now);
        emit_running_time(watched);
    }
}

static int64_t tend(int64_t now) {
    if (now < wall->next_tick)
        return wall->next_tick;
    tick(now);
    if (now - wall->flushed_at >= FLUSH_INTERVAL)
        flush();
    /* Each look counts for the time since the last, so a slow tick only lowers the rate. */
    int64_t period = MAX(wall->period, 4 * (now_ns() - now));
    /* Up to an eighth early or late, so as not to fall into step with the program. */
    int64_t jitter = period / 8 - (int64_t)(hash_mix(0, now) % (period / 4));
    return wall->next_tick = now + period + jitter;
}

static void observe(const struct event *event) {
    if (event->kind != CAPTURE_CPU)
        return;
    const struct origin *origin = &event->origin;
    FOREACH_WATCHED(watched) {
        if (watched->tid != origin->tid)
            continue;
        set_stack(&watched->running, stack_ref(origin->stack));
        watched->running.labels_size = labels_size(origin->labels);
        if (origin->labels)
            memcpy(watched->running.labels, origin->labels->text, labels_size(origin->labels));
        memcpy(watched->name, origin->thread_name, THREAD_NAME_SIZE);
        watched->was_sampled = true;
        watched->idle_at = now_ns() + IDLE_AFTER;
        emit_running_time(watched);
        return;
    }
}

static void stop(void) {
    FOREACH_WATCHED(watched) {
        forget(watched);
    }
    free(wall->threads);
    free(TAKE_PTR(wall));
}

static int configure(int64_t period) {
    if (period == 0) {
        if (wall)
            stop();
        return 0;
    }
    bool starts = !wall;
    if (starts && !(wall = calloc(1, sizeof *wall)))
        return -ENOMEM;
    wall->period = MAX(period, PERIOD_MIN);
    if (!starts)
        return 0;
    wall->flushed_at = now_ns();
    wall->has_proc = proc_is_usable();
    return tick(now_ns());
}

bool wall_has_every_stack(void) {
    FOREACH_WATCHED(watched) {
        if (watched->state == RUNNING && !watched->was_sampled)
            return false;
    }
    return true;
}

void wall_visit_threads(void (*visit)(const struct origin *origin, void *context), void *context) {
    FOREACH_WATCHED(watched) {
        struct origin origin = origin_of(watched, watched->state == RUNNING);
        visit(&origin, context);
        labels_unref(origin.labels);
    }
}

static void request_rates(int64_t period, struct sampler_rates *rates) {
    shorten_period(&rates->timer_period_ns, period);
}

static void describe(struct report *report) {
    report_rate_reached(report,
                        (double)NS_PER_S / (double)MAX(report->options->period, PERIOD_MIN));
}

const struct source wall_source = {
    .count = {"samples", "count"},
    .amount = {"wall", "nanoseconds"},
    .period = {"wall", "nanoseconds"},
    .weighing = WEIGH_TIME,
    .request_rates = request_rates,
    .configure = configure,
    .tend = tend,
    .flush = flush,
    .observe = observe,
    .describe = describe,
};
