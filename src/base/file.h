/* Whole files through descriptors. Our threads.
 *
 * Never a FILE: our threads have a descriptor table of their own, and the program's fflush(NULL)
 * would write our buffer into its file of the same number. */
#pragma once

#include <dirent.h>
#include <limits.h>
#include <sys/types.h>

#include "base/buffer.h"

DEFINE_CLEANUP(DIR *, closedir)

/* Appends what is left to read. -EFBIG past limit bytes. */
int fd_read_all(int fd, size_t limit, struct buffer *out);
int file_read(const char *path, size_t limit, struct buffer *out);

int fd_write_all(int fd, const void *data, size_t size);

/* Whether the path names a descriptor, as /dev/stdout and /dev/fd/3 do, itself or through symlinks.
 * If so, gives a name in /proc that means the program's descriptor on any thread. */
bool file_is_descriptor(const char *path, char name[PATH_MAX]);

/* Whether it names a descriptor, device, pipe or socket, which a new file must never replace. */
bool file_is_stream(const char *path);

/* Writes beside the path and renames, so that readers see all or nothing and a symlink planted at
 * the path is replaced, not followed. A stream is written into instead, with a limit on every wait,
 * or refused. Raises no signal and allocates nothing, so the program's threads may call it too. */
int file_write_atomic(const char *path, mode_t mode, const void *data, size_t size);

/* errno_text(), with plainer words for what file_write_atomic() says of streams. */
const char *file_error_text(int code);

/* Unpredictable bytes from the kernel. Allocates nothing. */
void random_bytes(void *data, size_t size);
