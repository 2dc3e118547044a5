#include "core/locks/deadlocks.h"

#include "abi/host.h"
#include "base/array.h"
#include "base/sys.h"
#include "core/locks/labels.h"
#include "core/procfs/proc.h"

static struct waiter *find_by_tid(const struct waiters *waiters, pid_t tid) {
    for (size_t i = 0; i < waiters->count; i++)
        if (waiters->items[i].look.tid == tid)
            return &waiters->items[i];
    return NULL;
}

static const char *whereabouts(pid_t holder, struct program_lock lock) {
    struct proc_stat stat;
    /* A main thread that has ended stays as a zombie. */
    if (thread_exists(holder))
        return proc_read_stat(getpid(), holder, &stat) == 0 && stat.state == 'Z' ? HOLDER_ENDED
                                                                                 : NULL;
    if (!lock.is_shared)
        return HOLDER_ENDED;
    if (sys_call(SYS_kill, holder, 0) == -ESRCH)
        return HOLDER_NOT_FOUND;
    return proc_read_stat(holder, 0, &stat) == 0 && stat.state == 'Z' ? HOLDER_NOT_FOUND
                                                                      : HOLDER_ELSEWHERE;
}

/* Threads are read one after another. What was read held all at once if none has moved since. A
 * thread that waits for the GIL wakes every few milliseconds, but cannot get past a holder. */
static bool still_waits(const struct waiter *waiter) {
    return lookout_holder(waiter->slot, waiter->look.lock) == waiter->holder &&
           (waiter->look.lock.type == LOCK_TYPE_GIL || look_is_current(&waiter->look));
}

static void mark_cycle(struct waiters *waiters, struct waiter *first, unsigned *deadlocks) {
    struct waiter *member = first;
    do {
        if (!still_waits(member))
            return;
        member = find_by_tid(waiters, member->holder);
    } while (member != first);
    ++*deadlocks;
    for (; member->deadlock == 0; member = find_by_tid(waiters, member->holder))
        member->deadlock = *deadlocks;
}

static void mark_cycles(struct waiters *waiters, unsigned *deadlocks) {
    for (size_t start = 1; start <= waiters->count; start++) {
        struct waiter *waiter = &waiters->items[start - 1];
        for (; waiter && waiter->reached_from == 0; waiter = find_by_tid(waiters, waiter->holder))
            waiter->reached_from = start;
        if (waiter && waiter->reached_from == start)
            mark_cycle(waiters, waiter, deadlocks);
    }
}

static void mark_orphans(struct waiters *waiters, unsigned *deadlocks) {
    for (struct waiter *waiter = waiters->items; waiter < waiters->items + waiters->count;
         waiter++) {
        if (!waiter->holder_is || streq(waiter->holder_is, HOLDER_ELSEWHERE))
            continue;
        /* The holder may have let go, and only then ended. */
        if (!still_waits(waiter)) {
            waiter->holder = 0;
            waiter->holder_is = NULL;
            continue;
        }
        for (const struct waiter *other = waiters->items; other < waiter; other++)
            if (other->look.lock.address == waiter->look.lock.address && other->deadlock != 0)
                waiter->deadlock = other->deadlock;
        waiter->deadlock = waiter->deadlock ?: ++*deadlocks;
    }
}

int waiters_init(struct waiters *waiters) {
    *waiters = (struct waiters){0};
    _cleanup_(lookout_freep) struct lookout *lookout = lookout_new();
    if (!lookout)
        return -ENOMEM;
    for (size_t slot = 0, count = host->thread_slots(); slot < count; slot++) {
        if (ARRAY_RESERVE(waiters->items, waiters->capacity, waiters->count + 1) < 0)
            return -ENOMEM;
        struct waiter waiter = {.slot = slot};
        lookout_update(lookout, slot, &waiter.look);
        if (waiter.look.lock.type == LOCK_TYPE_NONE) {
            look_done(&waiter.look);
            continue;
        }
        waiter.holder = lookout_holder(slot, waiter.look.lock);
        /* It may have got the lock since. */
        if (waiter.holder == waiter.look.tid && !look_is_current(&waiter.look))
            waiter.holder = 0;
        waiter.holder_is = waiter.holder > 0 ? whereabouts(waiter.holder, waiter.look.lock) : NULL;
        waiters->items[waiters->count++] = waiter;
    }
    unsigned deadlocks = 0;
    mark_cycles(waiters, &deadlocks);
    mark_orphans(waiters, &deadlocks);
    return 0;
}

void waiters_done(struct waiters *waiters) {
    for (size_t i = 0; i < waiters->count; i++)
        look_done(&waiters->items[i].look);
    free(waiters->items);
}

const struct waiter *waiters_find(const struct waiters *waiters, const struct origin *thread) {
    const struct waiter *waiter = find_by_tid(waiters, (pid_t)thread->tid);
    return waiter && (waiter->deadlock != 0 || waiter->look.stack == thread->stack) ? waiter : NULL;
}

struct labels *waiter_labels(const struct waiter *waiter, const struct origin *thread) {
    struct label_text labels;
    label_text_init(&labels, thread->labels ? thread->labels->text : "",
                    labels_size(thread->labels), waiter->look.lock);
    if (waiter->deadlock != 0)
        label_text_add_number(&labels, LABEL_DEADLOCK, waiter->deadlock);
    if (waiter->holder > 0)
        label_text_add_number(&labels, LABEL_HOLDER, waiter->holder);
    if (waiter->holder_is)
        label_text_add(&labels, LABEL_HOLDER_IS, waiter->holder_is);
    label_text_add(&labels, LABEL_WAIT, waiter->look.has_time_limit ? "timed" : "untimed");
    return labels_intern(labels.text, labels.size);
}
