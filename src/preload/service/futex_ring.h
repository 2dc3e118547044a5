/* A descriptor that polls readable when a futex is woken. io_uring is the only way to wait for a
 * futex and for sockets at once. It needs Linux 6.7. The service thread alone. */
#pragma once

#include <linux/io_uring.h>

#include "base/lock.h"

struct futex_ring {
    int fd;
    struct io_uring_params layout;
    char *queues;
    struct io_uring_sqe *request;
};

/* Whether the process has a seccomp filter, which might kill it for an uncommon call. */
bool is_filtered(void);

/* False, with an fd of -1, where there can be none. */
bool futex_ring_open(struct futex_ring *ring);
void futex_ring_close(struct futex_ring *ring);

/* Waits in the background while the futex, which is not a private one, holds the value. Any earlier
 * wait must have ended. False if the kernel refuses. */
bool futex_ring_wait(struct futex_ring *ring, futex_t *futex, uint32_t value);

/* Closes all but the descriptor, and returns that. */
int futex_ring_keep_fd(struct futex_ring *ring);
