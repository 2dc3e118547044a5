#include "preload/service/end_watch.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/tasks.h"
#include "preload/runtime/own_threads.h"
#include "preload/sampler/threads.h"
#include "preload/service/futex_ring.h"

/* Where the kernel cannot tell us, we look, but ever more rarely: some ten times in a week. */
#define INTERVAL_MIN (5 * NS_PER_MS)
#define INTERVAL_GROWTH 4

/* From Linux 6.9 and 6.15, and so newer than the headers. */
#define PIDFD_OF_THREAD O_EXCL
#define PIDFD_EXIT_STATUS 8
#define PIDFD_DESCRIBE _IOWR(0xff, 11, struct pidfd_description)

struct pidfd_description {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t wait_status;
};

/* The main thread holds this for life. It is robust, so the kernel marks it when the thread ends,
 * and wakes a waiter. A pidfd would not do: it is silent on a main thread that others outlive. */
static pthread_mutex_t main_lives;

void end_watch_mark_main(void) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    if (pthread_mutex_init(&main_lives, &attributes) == 0 && sys_gettid() == sys_getpid())
        pthread_mutex_lock(&main_lives);
}

static futex_t *main_futex(void) {
    return (futex_t *)&main_lives.__data.__lock;
}

static bool main_has_ended(void) {
    return *main_futex() & FUTEX_OWNER_DIED;
}

static int watch_main(void) {
    struct futex_ring ring;
    if (!futex_ring_open(&ring))
        return -1;
    uint32_t value = atomic_fetch_or(main_futex(), FUTEX_WAITERS) | FUTEX_WAITERS;
    if ((value & FUTEX_OWNER_DIED) || !futex_ring_wait(&ring, main_futex(), value))
        futex_ring_close(&ring);
    return futex_ring_keep_fd(&ring);
}

static int watch_another(void) {
    struct thread *threads;
    for (size_t i = 0, count = threads_all(&threads); i < count; i++) {
        pid_t tid = threads[i].tid;
        if (tid == 0 || tid == sys_getpid() || !thread_exists(tid))
            continue;
        int fd = (int)sys_call(SYS_pidfd_open, tid, PIDFD_OF_THREAD);
        if (fd != -ESRCH)
            return MAX(fd, -1);
    }
    return -1;
}

static int status_of_thread(int pidfd) {
    /* The status is there once the kernel has let go of the thread, which it shows by hanging up.
     */
    poll(&(struct pollfd){pidfd, 0}, 1, 100);
    struct pidfd_description thread = {.mask = PIDFD_EXIT_STATUS};
    if (ioctl(pidfd, PIDFD_DESCRIBE, &thread) < 0 || !(thread.mask & PIDFD_EXIT_STATUS))
        return -1;
    return WEXITSTATUS(thread.wait_status);
}

/* It stays as a zombie, with its status as the last field. */
static int status_of_main(void) {
    char path[64], text[1024];
    snprintf(path, sizeof path, "/proc/self/task/%d/stat", sys_getpid());
    const char *last = proc_read_small(path, text, sizeof text) == 0 ? strrchr(text, ' ') : NULL;
    return last ? WEXITSTATUS((int)strtol(last, NULL, 10)) : 0;
}

/* Those of ours that are on both lists were there to be counted in between. */
static bool only_ours_are_left(void) {
    struct own_thread_info before[OWN_THREADS_MAX], after[OWN_THREADS_MAX];
    size_t count = own_threads_list(before);
    if (tasks_count() != (long)count + 1 || own_threads_list(after) != count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (before[i].tid != after[i].tid)
            return false;
    return true;
}

void end_watch_init(struct end_watch *watch, int64_t delay) {
    *watch = (struct end_watch){
        .fd = -1, .due = now_ns() + delay, .interval = INTERVAL_MIN, .status = -1};
}

static void stop_watching(struct end_watch *watch) {
    if (watch->watches_main)
        watch->main_is_unwatchable = true; /* it has ended, or the kernel refused the request */
    else
        watch->status = status_of_thread(watch->fd);
    close(take_fd(&watch->fd));
    watch->interval = INTERVAL_MIN;
}

bool end_watch_look(struct end_watch *watch) {
    if (watch->fd >= 0)
        stop_watching(watch);
    watch->watches_main = !main_has_ended();
    if (!watch->watches_main && only_ours_are_left()) {
        if (watch->status < 0)
            watch->status = status_of_main();
        return true;
    }
    if (!watch->watches_main && !is_filtered())
        watch->fd = watch_another();
    else if (!watch->main_is_unwatchable)
        watch->fd = watch_main();

    watch->due = watch->fd >= 0 ? NEVER : now_ns() + watch->interval;
    watch->interval *= INTERVAL_GROWTH;
    return false;
}
