#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/hash.h"

int fd_read_all(int fd, size_t limit, struct buffer *out) {
    const size_t step = 16 * KIB;
    for (size_t total = 0; total <= limit;) {
        char *end = buffer_reserve(out, step);
        if (!end)
            return -ENOMEM;
        ssize_t size = TEMP_FAILURE_RETRY(read(fd, end, step));
        if (size <= 0)
            return size < 0 ? -errno : 0;
        buffer_commit(out, size);
        total += size;
    }
    return -EFBIG;
}

int file_read(const char *path, size_t limit, struct buffer *out) {
    _cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    return fd < 0 ? -errno : fd_read_all(fd, limit, out);
}

int fd_write_all(int fd, const void *data, size_t size) {
    for (const char *next = data; size > 0;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));
        if (written < 0)
            return -errno;
        next += written;
        size -= written;
    }
    return 0;
}

int file_write_atomic(const char *path, mode_t mode, const void *data, size_t size) {
    char temporary[PATH_MAX];
    const char *slash = strrchr(path, '/');
    int folder_size = slash ? (int)(slash + 1 - path) : 0;
    uint64_t unique;
    random_bytes(&unique, sizeof unique);
    if (snprintf(temporary, sizeof temporary, "%.*s.profhttp-%016" PRIx64, folder_size, path,
                 unique) >= (int)sizeof temporary)
        return -ENAMETOOLONG;

    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return -errno;
    int r = fd_write_all(fd, data, size);
    if (close(fd) < 0 && r == 0)
        r = -errno;
    if (r == 0 && rename(temporary, path) < 0)
        r = -errno;
    if (r < 0)
        unlink(temporary);
    return r;
}

void random_bytes(void *data, size_t size) {
    if (getrandom(data, size, GRND_NONBLOCK) == (ssize_t)size)
        return;
    /* Early in boot, or in a sandbox: stretch the bytes that the kernel gave us at exec. */
    uint64_t state = hash_mix(now_ns(), getpid());
    for (size_t i = 0; i < size; i++) {
        state = hash_bytes(state, (const void *)getauxval(AT_RANDOM), 16);
        ((uint8_t *)data)[i] = (uint8_t)state;
    }
}
