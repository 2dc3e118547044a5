#include "preload/sampler/perf.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "preload/sampler/sample.h"

/* The first so many slots; threads in later ones keep their timers alone. */
#define EVENTS_MAX 256

static struct {
    _Atomic int64_t period;
    atomic_bool refused;
    struct event {
        int fd;
        pid_t tid; /* 0 for none */
    } events[EVENTS_MAX];
} perf _bulky_;

bool perf_is_on(void) {
    return perf.period != 0;
}

bool perf_is_sampling(void) {
    return perf_is_on() && !perf.refused;
}

void perf_after_fork(void) {
    /* Writing to it would cost the child a page. */
    if (perf.period != 0)
        memset(&perf, 0, sizeof perf);
}

static int open_event(pid_t tid) {
    struct perf_event_attr attributes = {.type = PERF_TYPE_SOFTWARE,
                                         .size = sizeof attributes,
                                         .config = PERF_COUNT_SW_TASK_CLOCK,
                                         .sample_period = perf.period,
                                         .disabled = 1,
                                         /* A signal in the kernel would interrupt system calls. */
                                         .exclude_kernel = 1,
                                         .remove_on_exec = 1};
    _cleanup_(closep) int fd =
        (int)sys_call(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (fd < 0)
        return fd;
    /* Two thirds of our descriptors are left for the server. */
    if ((rlim_t)fd * 3 > limit.rlim_cur || !sample_claim_perf_fd(fd))
        return -EMFILE;
    if (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) < 0 ||
        fcntl(fd, F_SETSIG, SIGPROF) < 0 || fcntl(fd, F_SETFL, O_ASYNC) < 0)
        return -errno;
    return take_fd(&fd);
}

static void attach(struct event *event, struct thread *thread) {
    pid_t tid = thread->tid;
    _cleanup_(closep) int fd = open_event(tid);
    perf.refused = fd < 0 && fd != -ESRCH;
    HOLD(&thread->lock);
    if (fd < 0 || thread->tid != tid)
        return;
    thread->system_ns = -1;
    thread->perf_period = perf.period;
    ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    *event = (struct event){take_fd(&fd), tid};
}

void perf_update(int64_t period_ns) {
    if (period_ns == 0 && perf.period == 0)
        return;
    bool changed = period_ns != perf.period;
    if (period_ns != 0)
        perf.period = period_ns;
    /* A seccomp filter may kill for the call, as systemd's does by default. */
    if (changed)
        perf.refused = sys_call(SYS_prctl, PR_GET_SECCOMP) != 0;

    struct thread *threads;
    size_t count = threads_all(&threads);
    for (size_t i = 0; i < MIN(count, EVENTS_MAX); i++) {
        struct event *event = &perf.events[i];
        if (event->tid != 0 && (changed || event->tid != threads[i].tid)) {
            close(event->fd);
            event->tid = 0;
            threads[i].perf_period = 0;
        }
        if (period_ns != 0 && !perf.refused && event->tid == 0 && threads[i].tid != 0 &&
            !threads[i].is_adopted)
            attach(event, &threads[i]);
    }
    perf.period = period_ns;
}
