/* Whole files through descriptors. Our threads.
 *
 * Never a FILE: our threads have a descriptor table of their own, and the program's fflush(NULL)
 * would write our buffer into its file of the same number. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* Appends what is left to read. -EFBIG past limit bytes. */
int fd_read_all(int fd, size_t limit, struct buffer *out);
int file_read(const char *path, size_t limit, struct buffer *out);

int fd_write_all(int fd, const void *data, size_t size);

/* Writes beside the path and renames, so that readers see all or nothing and a symlink planted at
 * the path is replaced, not followed. Allocates nothing. */
int file_write_atomic(const char *path, mode_t mode, const void *data, size_t size);

/* Unpredictable bytes from the kernel. Allocates nothing. */
void random_bytes(void *data, size_t size);
