#include "preload/service/strays.h"

#include "base/tasks.h"
#include "preload/heap/control.h"
#include "preload/runtime/own_threads.h"
#include "preload/sampler/timers.h"

static int compare_tids(const void *a, const void *b) {
    return *(const pid_t *)a - *(const pid_t *)b;
}

static void release(struct thread *thread) {
    timers_thread_ends(thread);
    thread_release(thread);
}

void strays_release(void) {
    struct thread *threads;
    for (size_t i = 0, count = threads_all(&threads); i < count; i++)
        if (threads[i].tid != 0 && threads[i].is_adopted)
            release(&threads[i]);
}

/* Counting the threads is cheaper than listing them. */
static bool all_are_known(size_t own_count) {
    struct thread *threads;
    size_t known = own_count;
    for (size_t i = 0, count = threads_all(&threads); i < count; i++) {
        if (threads[i].tid != 0 && threads[i].is_adopted)
            return false;
        known += threads[i].tid != 0;
    }
    long count = tasks_count();
    return count < 0 || (size_t)count == known;
}

void strays_update(void) {
    struct own_thread_info own[OWN_THREADS_MAX];
    _cleanup_(freep) pid_t *tids = NULL;
    size_t tid_count;
    if (all_are_known(own_threads_list(own)))
        return;
    heap_exclude_thread();
    if (tasks_list(&tids, &tid_count) < 0 || !tids)
        return;
    _cleanup_(freep) bool *known = calloc(tid_count, sizeof *known);
    if (!known)
        return;
    qsort(tids, tid_count, sizeof *tids, compare_tids);

    for (size_t i = 0, count = own_threads_list(own); i < count; i++) {
        const pid_t *found = bsearch(&own[i].tid, tids, tid_count, sizeof *tids, compare_tids);
        if (found)
            known[found - tids] = true;
    }
    /* Two passes, the adopted slots last: an adopted thread may since have entered a slot of its
     * own, and then the adopted one must go. */
    struct thread *threads;
    for (int adopted = 0; adopted <= 1; adopted++)
        for (size_t i = 0, count = threads_all(&threads); i < count; i++) {
            pid_t tid = threads[i].tid;
            if (tid == 0 || threads[i].is_adopted != adopted)
                continue;
            const pid_t *found = bsearch(&tid, tids, tid_count, sizeof *tids, compare_tids);
            if (adopted && (!found || known[found - tids]))
                release(&threads[i]);
            else if (found)
                known[found - tids] = true;
        }

    for (size_t i = 0; i < tid_count; i++) {
        struct proc_stat stat;
        /* A new thread of ours has its maker's name before it is on our list. */
        if (!known[i] && proc_read_stat(getpid(), tids[i], &stat) == 0 && stat.state != 'Z' &&
            !startswith(stat.name, "profhttp"))
            timers_adopt(tids[i]);
    }
}
