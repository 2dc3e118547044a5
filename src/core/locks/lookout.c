#include "core/locks/lookout.h"

#include "abi/host.h"
#include "base/clock.h"
#include "base/glibc_locks.h"
#include "base/sys.h"
#include "core/locks/futex_users.h"
#include "core/locks/recognize.h"
#include "core/rewalk/blocked.h"

struct lookout {
    bool has_proc;
    struct glibc_code glibc;
    struct futex_users users;
    uint64_t frames[MIXED_FRAMES_MAX + 1];
    uint8_t copy[BLOCKED_STACK_MAX];
};

struct lookout *lookout_new(void) {
    struct lookout *lookout = calloc(1, sizeof *lookout);
    if (lookout) {
        lookout->has_proc = proc_is_usable();
        glibc_code_init(&lookout->glibc);
    }
    return lookout;
}

void lookout_free(struct lookout *lookout) {
    futex_users_done(&lookout->users);
    free(lookout);
}

void look_done(struct look *look) {
    stack_unref(look->stack);
    *look = (struct look){0};
}

static int64_t cpu_time(pid_t tid) {
    return clock_ns(thread_clock(tid, CPU_CLOCK_EXACT));
}

bool look_is_current(const struct look *look) {
    return look->state != LOOK_RUNNING && cpu_time(look->tid) == look->cpu_ns;
}

struct stack *lookout_stack(struct lookout *lookout, size_t slot, struct look *look) {
    if (look->stack || look->state == LOOK_RUNNING)
        return look->stack;
    size_t count = 0;
    if (look->state == LOOK_UNAVAILABLE)
        lookout->frames[count++] = MARKER_FRAME(MARKER_UNAVAILABLE);
    else if (!blocked_walk(slot, look->sp, look->pc, lookout->copy, lookout->frames, &count))
        lookout->frames[count++] = MARKER_FRAME(MARKER_CUT);
    if (look_is_current(look))
        look->stack = stack_intern(lookout->frames, count);
    return look->stack;
}

struct program_lock lookout_judge_futex(struct lookout *lookout, struct program_lock futex,
                                        const struct stack *stack, bool *may_be_lock) {
    enum futex_use use = futex_users_judge(&lookout->users, stack);
    *may_be_lock = use == FUTEX_USE_UNKNOWN;
    if (use == FUTEX_USE_QUEUE)
        futex.type = LOCK_TYPE_QUEUE;
    return use == FUTEX_USE_LOCK || use == FUTEX_USE_QUEUE ? futex : (struct program_lock){0};
}

static struct program_lock find_lock(struct lookout *lookout, size_t slot,
                                     const struct proc_syscall *call, struct look *look) {
    const struct program_lock none = {0};
    uintptr_t word = call->arguments[0];
    struct interpreter_lock gil;
    if (host->interpreter_get_lock(slot, &gil) && word >= gil.futexes.start &&
        word < gil.futexes.end)
        return lookout_stack(lookout, slot, look)
                   ? (struct program_lock){gil_of_condition(gil.futexes.start), LOCK_TYPE_GIL}
                   : none;
    if (glibc_made_call(&lookout->glibc, call))
        return glibc_call_may_be_for_lock(call) && lookout_stack(lookout, slot, look)
                   ? glibc_find_lock(&lookout->glibc, call, look->stack)
                   : none;
    int operation = (int)call->arguments[1];
    if (!futex_command_waits(operation & FUTEX_CMD_MASK) || !lookout_stack(lookout, slot, look))
        return none;
    struct program_lock futex = {word, LOCK_TYPE_FUTEX, !(operation & FUTEX_PRIVATE_FLAG)};
    return lookout_judge_futex(lookout, futex, look->stack, &look->may_wait_for_lock);
}

bool lookout_update(struct lookout *lookout, size_t slot, struct look *look) {
    struct thread_info thread;
    host->thread_describe(slot, &thread);
    int64_t cpu_ns = thread.tid != 0 ? cpu_time(thread.tid) : -1;
    bool has_not_run = thread.tid == look->tid && cpu_ns == look->cpu_ns;
    if (has_not_run && look->state != LOOK_RUNNING)
        return true;
    look_done(look);
    *look = (struct look){thread.tid, cpu_ns};
    if (cpu_ns < 0)
        return false;

    struct proc_syscall call;
    int r = lookout->has_proc ? proc_read_syscall(thread.tid, &call) : -ENOENT;
    if (r < 0) {
        look->state =
            r != -EBUSY && cpu_time(thread.tid) == cpu_ns ? LOOK_UNAVAILABLE : LOOK_RUNNING;
        return false;
    }
    look->state = call.number == SYS_futex ? LOOK_IN_FUTEX : LOOK_BLOCKED;
    look->sp = call.sp;
    look->pc = call.pc;
    if (look->state == LOOK_IN_FUTEX)
        look->lock = find_lock(lookout, slot, &call, look);
    look->has_time_limit = call.arguments[3] != 0 && look->lock.type != LOCK_TYPE_GIL;
    return false;
}

pid_t lookout_holder(size_t slot, struct program_lock lock) {
    struct interpreter_lock gil;
    if (lock.type == LOCK_TYPE_GIL)
        return host->interpreter_get_lock(slot, &gil) ? gil.holder : 0;
    return glibc_find_holder(lock);
}

uintptr_t lookout_gil(void) {
    struct interpreter_lock gil;
    size_t count = host->interpreter_get_table() ? host->thread_slots() : 0;
    for (size_t slot = 0; slot < count; slot++)
        if (host->interpreter_get_lock(slot, &gil))
            return gil_of_condition(gil.futexes.start);
    return 0;
}
