#include "base/stream.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/clock.h"
#include "base/sys.h"

/* For a reader that takes a little at a time. */
#define WRITE_TIME_MAX (10 * NS_PER_S)

/* Older headers lack these. They are the same on every architecture. */
#define CALL_PIDFD_OPEN 434
#define CALL_PIDFD_GETFD 438
#define WRITE_NO_WAIT 8

static uint64_t bit_of(int signal) {
    return UINT64_C(1) << (signal - 1);
}

/* A filter may kill for a rare call, so those that we can do without are never tried under one. */
static bool is_filtered(void) {
    return sys_call(SYS_prctl, PR_GET_SECCOMP) != 0;
}

/* Not libc's poll(), at which a thread of the program could be cancelled. */
static bool wait_for_room(int fd, int64_t deadline) {
    struct pollfd wait = {fd, POLLOUT};
#ifdef SYS_poll
    return sys_call(SYS_poll, &wait, 1, ms_until(deadline)) > 0;
#else
    struct timespec timeout = timespec_from_ns(ms_until(deadline) * NS_PER_MS);
    return sys_call(SYS_ppoll, &wait, 1, &timeout, NULL, 0) > 0;
#endif
}

/* Another writer may fill a pipe after poll() found room in it, so where the kernel can, we ask it
 * not to wait. */
static long write_once(int fd, mode_t type, const char *data, size_t size) {
    if (S_ISREG(type))
        return sys_call(SYS_write, fd, data, size);
    if (S_ISSOCK(type))
        return sys_call(SYS_sendto, fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
    size = MIN(size, (size_t)PIPE_BUF);
    if (S_ISFIFO(type) && !is_filtered()) {
        struct iovec piece = {(void *)data, size};
        long r = syscall(SYS_pwritev2, fd, &piece, 1L, -1L, -1L, (long)WRITE_NO_WAIT);
        if (r < 0)
            r = -errno;
        if (r != -EOPNOTSUPP && r != -ENOSYS && r != -EINVAL)
            return r;
    }
    return sys_call(SYS_write, fd, data, size);
}

static int write_all(int fd, const char *data, size_t size, int64_t patience_ns, size_t *written) {
    struct stat file;
    if (fstat(fd, &file) < 0)
        return -errno;
    int64_t last_chance = now_ns() + WRITE_TIME_MAX, deadline = now_ns() + patience_ns;
    while (*written < size) {
        long r = -EAGAIN;
        if (S_ISREG(file.st_mode) || wait_for_room(fd, deadline))
            r = write_once(fd, file.st_mode, data + *written, size - *written);
        if (r > 0) {
            *written += r;
            deadline = MIN(now_ns() + patience_ns, last_chance);
        } else if (r != -EAGAIN && r != -EINTR) {
            return r < 0 ? (int)r : -EIO;
        } else if (now_ns() >= deadline) {
            return -ETIMEDOUT;
        }
    }
    return 0;
}

int stream_write(int fd, const void *data, size_t size, int64_t patience_ns, size_t *written) {
    /* A closed pipe, a limit on file size or a terminal must not kill or stop the program. */
    uint64_t harmful = bit_of(SIGPIPE) | bit_of(SIGXFSZ) | bit_of(SIGTTOU);
    uint64_t mask = 0, pending = 0, raised = 0;
    sys_call(SYS_rt_sigprocmask, SIG_BLOCK, &harmful, &mask, sizeof mask);
    sys_call(SYS_rt_sigpending, &pending, sizeof pending);

    size_t done = 0;
    int r = write_all(fd, data, size, patience_ns, &done);
    if (written)
        *written = done;

    if (r == -EPIPE)
        raised = bit_of(SIGPIPE);
    else if (r == -EFBIG)
        raised = bit_of(SIGXFSZ);
    struct timespec no_wait = {0};
    if (raised & ~pending)
        sys_call(SYS_rt_sigtimedwait, &raised, NULL, &no_wait, sizeof raised);
    sys_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
    return r;
}

int stream_borrow(int program_fd) {
    if (is_filtered())
        return -EPERM;
    int process = (int)sys_call(CALL_PIDFD_OPEN, getpid(), 0);
    if (process < 0)
        return process;
    int copy = (int)sys_call(CALL_PIDFD_GETFD, process, program_fd, 0);
    sys_call(SYS_close, process);
    return copy;
}
