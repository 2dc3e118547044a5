#include "core/sources/wall.h"

#include <stdio.h>

#include "abi/host.h"
#include "base/array.h"
#include "core/procfs/proc.h"
#include "core/rewalk/blocked.h"

/* Threads that have not run for a while are idle. They are looked at in turns, about so many in one
 * tick; but each at least once in the longest gap. */
#define IDLE_AFTER NS_PER_S
#define LOOKS_PER_TICK 128
#define GAP_MAX (100 * NS_PER_MS)

struct kept_stack {
    uint64_t *frames;
    size_t count, capacity;
    enum stack_end end;
    char labels[LABELS_SIZE];
    size_t labels_size;
};

struct watched {
    pid_t tid;
    int64_t cpu_ns, looked_at, idle_at;
    int64_t since;      /* up to when its time is accounted */
    int64_t running_ns; /* accounted, but waiting for a stack */
    char state;         /* as in /proc */
    long call;
    char name[THREAD_NAME_SIZE];
    struct kept_stack blocked, running;
};

struct wall {
    wall_emit_fn *emit;
    struct watched *threads; /* by slot */
    size_t count, capacity;
    uint64_t ticks;
    int64_t ticked_at;
    bool has_proc;
    uint64_t frames[STACK_FRAMES_MAX];
    uint8_t copy[BLOCKED_STACK_MAX];
};

struct wall *wall_new(wall_emit_fn *emit) {
    struct wall *wall = calloc(1, sizeof *wall);
    if (wall) {
        wall->emit = emit;
        wall->has_proc = proc_is_usable();
    }
    return wall;
}

static void forget(struct watched *watched) {
    free(watched->blocked.frames);
    free(watched->running.frames);
    *watched = (struct watched){0};
}

void wall_free(struct wall *wall) {
    for (size_t i = 0; i < wall->count; i++)
        forget(&wall->threads[i]);
    free(wall->threads);
    free(wall);
}

static void keep(struct kept_stack *kept, const uint64_t *frames, size_t count,
                 enum stack_end end) {
    bool fits = ARRAY_RESERVE(kept->frames, kept->capacity, count) == 0;
    kept->count = fits ? count : 0;
    kept->end = fits ? end : STACK_LOST;
    if (kept->count > 0)
        memcpy(kept->frames, frames, count * sizeof *frames);
}

static const char *state_name(char state) {
    switch (state) {
    case 'R':
        return "running";
    case 'D':
        return "uninterruptible";
    case 'T':
    case 't':
        return "stopped";
    default:
        return "sleeping";
    }
}

static void emit_as(const struct watched *watched, bool running, int64_t ns, wall_emit_fn *emit,
                    void *context) {
    const struct kept_stack *kept = running ? &watched->running : &watched->blocked;
    char labels[LABELS_SIZE + 64], number[24];
    char *end = mempcpy(labels, kept->labels, kept->labels_size);
    end = stpcpy(stpcpy(end, "state") + 1, running ? "running" : state_name(watched->state)) + 1;
    if (!running && watched->call >= 0) {
        snprintf(number, sizeof number, "%ld", watched->call);
        end = stpcpy(stpcpy(end, "syscall") + 1, blocked_call_name(watched->call) ?: number) + 1;
    }
    emit(&(struct stack){kept->frames, kept->count, kept->end, watched->tid, watched->name, labels,
                         end - labels},
         ns, context);
}

static void account(struct wall *wall, struct watched *watched, int64_t until) {
    int64_t ns = until - watched->since;
    if (ns <= 0)
        return;
    watched->since = until;
    if (watched->state == 'R')
        watched->running_ns += ns;
    else
        emit_as(watched, false, ns, wall->emit, NULL);
}

static void settle_running(struct wall *wall, struct watched *watched) {
    if (watched->running_ns > 0)
        emit_as(watched, true, watched->running_ns, wall->emit, NULL);
    watched->running_ns = 0;
}

static int64_t cpu_time(pid_t tid) {
    return clock_ns(thread_clock(tid, CPU_CLOCK_EXACT));
}

/* Finds out where a thread that has run is now. */
static void examine(struct wall *wall, struct watched *watched, const struct thread *thread) {
    struct proc_stat stat = {.state = 'R'};
    uintptr_t sp, pc;
    watched->call = -1;
    watched->state = 'R';
    int r = wall->has_proc ? proc_read_syscall(watched->tid, &watched->call, &sp, &pc) : -ENOENT;
    if (r == -EBUSY && watched->name[0])
        return;
    if (wall->has_proc && proc_read_stat(getpid(), watched->tid, &stat) == 0)
        memcpy(watched->name, stat.name, THREAD_NAME_SIZE - 1);
    if (r == -EBUSY || (r < 0 && stat.state == 'R'))
        return;

    struct kept_stack *kept = &watched->blocked;
    size_t count = 0;
    enum stack_end end =
        r < 0 ? STACK_UNAVAILABLE : blocked_walk(thread, sp, pc, wall->copy, wall->frames, &count);
    /* If it ran meanwhile, the stack may be torn. Only its innermost frame is sure. */
    if (end != STACK_UNAVAILABLE && cpu_time(watched->tid) != watched->cpu_ns) {
        count = MIN(count, 1);
        end = STACK_CUT;
    }
    keep(kept, wall->frames, count, end);
    kept->labels_size = host->thread_get_labels(thread, kept->labels);
    watched->state = stat.state == 'R' ? 'S' : stat.state;
}

static void look(struct wall *wall, struct watched *watched, const struct thread *thread,
                 int64_t now) {
    int64_t cpu_ns = cpu_time(watched->tid), looked_before = watched->looked_at;
    bool still = cpu_ns == watched->cpu_ns;
    watched->looked_at = now;
    if (still && watched->state != 'R')
        return;

    /* It moved at some time between the two looks. A long gap would hide a short run, but the
     * thread's clock has it. */
    if (looked_before != 0 && looked_before < wall->ticked_at && cpu_ns > watched->cpu_ns) {
        int64_t ran = MIN(cpu_ns - watched->cpu_ns, now - watched->since);
        watched->since += ran;
        watched->running_ns += ran;
        account(wall, watched, now);
    } else {
        account(wall, watched, (looked_before + now) / 2);
    }
    if (looked_before != 0 || wall->ticked_at != 0)
        watched->idle_at = now + IDLE_AFTER;
    watched->cpu_ns = cpu_ns;
    if (still && !wall->has_proc) {
        watched->state = 'S';
        keep(&watched->blocked, NULL, 0, STACK_UNAVAILABLE);
        return;
    }
    examine(wall, watched, thread);
    /* Once more, for a thread that blocks again and again in the same place. */
    if (watched->state != 'R' && watched->blocked.end == STACK_CUT && watched->blocked.count <= 1) {
        struct watched first = *watched;
        watched->cpu_ns = cpu_time(watched->tid);
        examine(wall, watched, thread);
        if (watched->state == 'R') {
            watched->state = first.state;
            watched->call = first.call;
            watched->cpu_ns = first.cpu_ns;
        }
    }
}

static size_t grow(struct wall *wall, size_t count) {
    if (ARRAY_RESERVE(wall->threads, wall->capacity, count) == 0)
        while (wall->count < count)
            wall->threads[wall->count++] = (struct watched){0};
    return wall->count;
}

int wall_tick(struct wall *wall) {
    struct thread *threads;
    size_t wanted = host->threads_all(&threads);
    size_t count = grow(wall, wanted), stride = count / LOOKS_PER_TICK + 1;
    int64_t now = now_ns();
    wall->ticks++;
    for (size_t i = 0; i < count; i++) {
        struct watched *watched = &wall->threads[i];
        pid_t tid = threads[i].tid;
        if (watched->tid != tid && watched->tid != 0) {
            account(wall, watched, (watched->looked_at + now) / 2);
            settle_running(wall, watched);
            forget(watched);
        }
        if (tid == 0)
            continue;
        if (watched->tid == 0) {
            int64_t born = wall->ticked_at ? (wall->ticked_at + now) / 2 : now;
            *watched = (struct watched){.tid = tid, .cpu_ns = -2, .since = born, .state = 'R'};
            watched->running.end = STACK_RUNNING;
        }
        if (now < watched->idle_at || watched->state == 'R' || (i + wall->ticks) % stride == 0 ||
            now - watched->looked_at >= GAP_MAX)
            look(wall, watched, &threads[i], now);
    }
    wall->ticked_at = now;
    return count < wanted ? -ENOMEM : 0;
}

void wall_note_cpu_sample(struct wall *wall, const struct stack *stack) {
    for (struct watched *watched = wall->threads; watched < wall->threads + wall->count;
         watched++) {
        if (watched->tid != stack->tid)
            continue;
        keep(&watched->running, stack->frames, stack->frame_count, stack->end);
        memcpy(watched->running.labels, stack->labels, stack->labels_size);
        watched->running.labels_size = stack->labels_size;
        memcpy(watched->name, stack->thread_name, THREAD_NAME_SIZE);
        watched->idle_at = now_ns() + IDLE_AFTER;
        settle_running(wall, watched);
        return;
    }
}

void wall_flush(struct wall *wall) {
    int64_t now = now_ns();
    for (size_t i = 0; i < wall->count; i++)
        if (wall->threads[i].tid != 0) {
            account(wall, &wall->threads[i], now);
            settle_running(wall, &wall->threads[i]);
        }
}

size_t wall_current(struct wall *wall, wall_emit_fn *emit, void *context) {
    size_t missing = 0;
    for (size_t i = 0; i < wall->count; i++) {
        const struct watched *watched = &wall->threads[i];
        bool running = watched->state == 'R';
        missing += watched->tid != 0 && running && watched->running.end == STACK_RUNNING;
        if (watched->tid != 0 && emit)
            emit_as(watched, running, 1, emit, context);
    }
    return missing;
}
