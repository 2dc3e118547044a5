/* Writing into descriptors that others read or share, without harm to the program: no signal is
 * raised, no flag of the descriptor changes, and every wait has a limit. Allocates nothing. Any
 * thread, outside handlers. */
#pragma once

#include <sys/types.h>

#include "base/macro.h"

/* Waits at most patience_ns each time that the reader has left no room, and then returns
 * -ETIMEDOUT. Pieces of up to PIPE_BUF bytes reach a pipe whole. written may be NULL. */
int stream_write(int fd, const void *data, size_t size, int64_t patience_ns, size_t *written);

/* A copy of one of the program's descriptors, even for a thread that has a table of its own. Fails
 * before Linux 5.6, under a seccomp filter, and once the main thread has ended. */
int stream_borrow(int program_fd);
