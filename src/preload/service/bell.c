#include "preload/service/bell.h"

#include <poll.h>
#include <sys/signalfd.h>

#include "preload/runtime/process.h"
#include "preload/runtime/sigset.h"

#define WAKE_SIGNAL SIGSTKFLT
#define FUTEX_DELAY (100 * NS_PER_MS)

void bell_ring(struct bell *bell) {
    pid_t tid = bell->tid;
    if (tid == 0)
        return;
    if (bell->is_futex) {
        bell->rings++;
        sys_call(SYS_futex, &bell->rings, FUTEX_WAKE, INT32_MAX);
    } else {
        sys_call(SYS_tgkill, process.pid, tid, WAKE_SIGNAL);
    }
}

int signal_open(int signal) {
    sigset_t set = {{SIGNAL_BIT(signal)}};
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

bool signal_take(int fd) {
    struct signalfd_siginfo info;
    return read(fd, &info, sizeof info) > 0;
}

int bell_listen(struct ear *ear, struct bell *bell) {
    int fd = signal_open(WAKE_SIGNAL);
    if (fd < 0)
        return -errno;
    *ear = (struct ear){bell, fd, fd, {.fd = -1}, now_ns() + FUTEX_DELAY};
    bell->is_futex = false;
    bell->tid = sys_gettid();
    return 0;
}

void bell_stop_listening(struct ear *ear) {
    if (!ear->bell)
        return;
    ear->bell->tid = 0;
    futex_ring_close(&ear->ring);
}

/* One that was sent to the whole process is the program's to take. A thread's own signal is read
 * first, and two of those merge, so we make sure that there is one. */
static void take_wake_signal(const struct ear *ear, bool has_work) {
    if (sys_call(SYS_tgkill, process.pid, ear->bell->tid, WAKE_SIGNAL) == 0)
        signal_take(ear->signal_fd);
    if (!has_work && poll(&(struct pollfd){ear->signal_fd, POLLIN}, 1, 0) > 0)
        sleep_ns(10 * NS_PER_MS);
}

/* A ring that goes the old way meanwhile is not lost, as the caller looks for work next. */
static void wait_for_futex(struct ear *ear) {
    struct bell *bell = ear->bell;
    bell->is_futex = futex_ring_wait(&ear->ring, &bell->rings, bell->rings);
    if (!bell->is_futex)
        futex_ring_close(&ear->ring);
    ear->fd = bell->is_futex ? ear->ring.fd : ear->signal_fd;
}

void bell_attend(struct ear *ear, bool has_rung, bool has_work) {
    if (has_rung && ear->bell->is_futex)
        wait_for_futex(ear);
    else if (has_rung)
        take_wake_signal(ear, has_work);
    if (now_ns() >= ear->futex_due) {
        ear->futex_due = NEVER;
        if (futex_ring_open(&ear->ring))
            wait_for_futex(ear);
    }
}
