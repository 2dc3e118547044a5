#include "core/sources/strays.h"

#include <sys/stat.h>

#include "abi/host.h"
#include "core/procfs/proc.h"

static int compare_tids(const void *a, const void *b) {
    return *(const pid_t *)a - *(const pid_t *)b;
}

static void release(struct thread *thread) {
    host->timers_thread_ends(thread);
    host->thread_release(thread);
}

void strays_release(void) {
    struct thread *threads;
    for (size_t i = 0, count = host->threads_all(&threads); i < count; i++)
        if (threads[i].tid != 0 && threads[i].is_adopted)
            release(&threads[i]);
}

/* The kernel counts a process's threads in the links of this folder: cheaper than a list. */
static bool all_are_known(size_t own_count) {
    struct thread *threads;
    size_t known = own_count;
    for (size_t i = 0, count = host->threads_all(&threads); i < count; i++) {
        if (threads[i].tid != 0 && threads[i].is_adopted)
            return false;
        known += threads[i].tid != 0;
    }
    struct stat folder;
    return stat("/proc/self/task", &folder) < 0 || folder.st_nlink == known + 2;
}

void strays_update(void) {
    struct own_thread_info own[OWN_THREADS_MAX];
    _cleanup_(freep) pid_t *tids = NULL;
    size_t tid_count;
    if (all_are_known(host->own_threads(own)) || proc_list_threads(&tids, &tid_count) < 0 || !tids)
        return;
    _cleanup_(freep) bool *known = calloc(tid_count, sizeof *known);
    if (!known)
        return;
    qsort(tids, tid_count, sizeof *tids, compare_tids);

    for (size_t i = 0, count = host->own_threads(own); i < count; i++) {
        const pid_t *found = bsearch(&own[i].tid, tids, tid_count, sizeof *tids, compare_tids);
        if (found)
            known[found - tids] = true;
    }
    /* Slots of their own first: a thread may have entered one since it was adopted. */
    struct thread *threads;
    for (int adopted = 0; adopted <= 1; adopted++)
        for (size_t i = 0, count = host->threads_all(&threads); i < count; i++) {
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
            host->timers_adopt(tids[i]);
    }
}
