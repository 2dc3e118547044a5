#include "preload/sampler/perf.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "preload/sampler/sample.h"
#include "preload/sampler/timers.h"

/* The first so many slots; threads in later ones keep their timers alone. */
#define EVENTS_MAX 256

/* Each signal takes a place in the user's signal queue, which must not be a short one. */
#define SIGNAL_QUEUE_MIN 1024

/* A thread that has used this much CPU time and taken no sample has our signal blocked. */
#define DEAF_TIME (50 * NS_PER_MS)

static struct {
    _Atomic int64_t period;
    bool refused;
    struct event {
        int fd;
        pid_t tid; /* 0 for none */
        /* The thread's samples when we last saw them grow, and its CPU time then. */
        int64_t sampled_ns, used_ns;
    } events[EVENTS_MAX];
} perf;

static void (*guard_against_sigio)(void);

void perf_init(void (*guard)(void)) {
    guard_against_sigio = guard;
}

bool perf_is_on(void) {
    return perf.period != 0;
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
        fcntl(fd, F_SETSIG, TICK_SIGNAL) < 0 || fcntl(fd, F_SETFL, O_ASYNC) < 0)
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
    event->fd = take_fd(&fd);
    event->tid = tid;
}

/* An event's signals would pile up for such a thread, and fill the queue. A timer's do not. */
static bool is_deaf(struct event *event, const struct thread *thread) {
    int64_t used = sys_clock_ns(thread_clock(thread->tid, CPU_CLOCK_EXACT));
    bool is_first_look = event->used_ns == 0 || used < event->used_ns;
    if (is_first_look || thread->sampled_ns != event->sampled_ns) {
        event->sampled_ns = thread->sampled_ns;
        event->used_ns = used;
    }
    return used - event->used_ns > DEAF_TIME;
}

static bool is_allowed(void) {
    struct rlimit queue = {0};
    getrlimit(RLIMIT_SIGPENDING, &queue);
    /* A seccomp filter may kill for the call, as systemd's does by default. */
    return queue.rlim_cur >= SIGNAL_QUEUE_MIN && prctl(PR_GET_SECCOMP) == 0;
}

void perf_update(int64_t period_ns) {
    if (period_ns == 0 && perf.period == 0)
        return;
    bool changed = period_ns != perf.period;
    if (period_ns != 0) {
        perf.period = period_ns;
        guard_against_sigio();
    }
    if (changed)
        perf.refused = !is_allowed();

    struct thread *threads;
    size_t count = threads_all(&threads);
    for (size_t i = 0; i < MIN(count, EVENTS_MAX); i++) {
        struct event *event = &perf.events[i];
        struct thread *thread = &threads[i];
        if (changed)
            event->used_ns = 0;
        bool wanted =
            period_ns != 0 && thread->tid != 0 && !thread->is_adopted && !is_deaf(event, thread);
        if (event->tid != 0 && (changed || !wanted || event->tid != thread->tid)) {
            close(event->fd);
            event->tid = 0;
            thread->perf_period = 0;
        }
        if (wanted && !perf.refused && event->tid == 0)
            attach(event, thread);
    }
    perf.period = period_ns;
}
