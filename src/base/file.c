#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/lock.h"
#include "base/number.h"
#include "base/stream.h"

#define OWN_DESCRIPTORS "/proc/self/fd/"
#define SYMLINKS_MAX 40

/* How long a pipe may have no reader, and how long its reader may take nothing. */
#define READER_WAIT (250 * NS_PER_MS)
#define ROOM_WAIT NS_PER_S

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

/* Goes by the name alone, and rewrites one of this process's to begin with OWN_DESCRIPTORS. */
static bool names_descriptor(char name[PATH_MAX]) {
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    char by_pid[32];
    snprintf(by_pid, sizeof by_pid, "/proc/%d/fd/", getpid());
    const char *own[] = {"/dev/fd/", OWN_DESCRIPTORS, "/proc/thread-self/fd/", by_pid};

    for (size_t fd = 0; fd < ELEMENTSOF(standard); fd++)
        if (streq(name, standard[fd]))
            return snprintf(name, PATH_MAX, OWN_DESCRIPTORS "%zu", fd) > 0;
    const char *slash = strrchr(name, '/');
    uint64_t fd;
    if (!slash || parse_u64(slash + 1, 0, INT32_MAX, &fd) < 0)
        return false;
    for (size_t i = 0; i < ELEMENTSOF(own); i++)
        if (startswith(name, own[i]) && name + strlen(own[i]) == slash + 1)
            return snprintf(name, PATH_MAX, OWN_DESCRIPTORS "%" PRIu64, fd) > 0;
    return startswith(name, "/proc/") && startswith(slash - strlen("/fd"), "/fd/");
}

bool file_is_descriptor(const char *path, char name[PATH_MAX]) {
    snprintf(name, PATH_MAX, "%s", path);
    for (int links = 0; links < SYMLINKS_MAX; links++) {
        if (names_descriptor(name))
            return true;
        char target[PATH_MAX];
        ssize_t size = readlink(name, target, sizeof target - 1);
        if (size <= 0)
            return false;
        target[size] = '\0';
        const char *slash = strrchr(name, '/');
        size_t folder_size = slash && target[0] != '/' ? (size_t)(slash + 1 - name) : 0;
        if (folder_size + size >= PATH_MAX)
            return false;
        memcpy(name + folder_size, target, size + 1);
    }
    return false;
}

static bool is_special(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode);
}

bool file_is_stream(const char *path) {
    char name[PATH_MAX];
    return file_is_descriptor(path, name) || is_special(path);
}

/* Opening anew gives us flags of our own, so O_NONBLOCK is not seen by whoever else has it open. */
static int open_stream(const char *path) {
    struct stat file;
    if (stat(path, &file) < 0)
        return -errno;
    if (S_ISBLK(file.st_mode) || S_ISSOCK(file.st_mode))
        return -ENOTSUP;
    for (int64_t deadline = now_ns() + READER_WAIT;; sleep_ns(10 * NS_PER_MS)) {
        int fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (fd >= 0)
            return fd;
        if (errno != ENXIO || !S_ISFIFO(file.st_mode))
            return -errno;
        if (now_ns() >= deadline)
            return -EPIPE;
    }
}

/* The number of the program's descriptor, or -1 if the name is of another process's. */
static int own_number(const char *name) {
    uint64_t number;
    if (!startswith(name, OWN_DESCRIPTORS) ||
        parse_u64(name + strlen(OWN_DESCRIPTORS), 0, INT32_MAX, &number) < 0)
        return -1;
    return (int)number;
}

/* A copy is best: it shares the program's position in a file, and a socket cannot be opened. */
static int open_descriptor(const char *name) {
    int number = own_number(name);
    int copy = number >= 0 ? stream_borrow(number) : -1;
    if (copy >= 0)
        return copy;
    /* The mode of the link says whether the descriptor is open for writing. */
    struct stat link;
    if (lstat(name, &link) < 0 || !(link.st_mode & S_IWUSR))
        return -EBADF;
    return open_stream(name);
}

/* descriptor is NULL unless the path names one. */
static int write_stream(const char *path, const char *descriptor, const void *data, size_t size) {
    /* Another user's symlink must not lead our bytes to a device that the user cannot write. */
    struct stat link;
    if (lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid != 0 &&
        link.st_uid != geteuid())
        return -EACCES;
    int64_t patience = size <= PIPE_BUF ? READER_WAIT : ROOM_WAIT;
    /* The main thread has the descriptor itself. Closing a copy would drop its locks on the file.
     */
    if (descriptor && own_number(descriptor) >= 0 && sys_gettid() == getpid())
        return stream_write(own_number(descriptor), data, size, patience, NULL);

    _cleanup_(closep) int fd = descriptor ? open_descriptor(descriptor) : open_stream(path);
    if (fd < 0)
        return fd;
    /* The path was changed after we looked at it. */
    struct stat file;
    if (!descriptor && (fstat(fd, &file) < 0 || S_ISREG(file.st_mode) || S_ISBLK(file.st_mode)))
        return -ENOTSUP;
    return stream_write(fd, data, size, patience, NULL);
}

static int replace_file(const char *path, mode_t mode, const void *data, size_t size) {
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
    int r = stream_write(fd, data, size, 0, NULL);
    if (close(fd) < 0 && r == 0)
        r = -errno;
    if (r == 0 && rename(temporary, path) < 0)
        r = -errno;
    if (r < 0)
        unlink(temporary);
    return r;
}

int file_write_atomic(const char *path, mode_t mode, const void *data, size_t size) {
    char name[PATH_MAX];
    if (file_is_descriptor(path, name))
        return write_stream(path, name, data, size);
    if (is_special(path))
        return write_stream(path, NULL, data, size);
    return replace_file(path, mode, data, size);
}

const char *file_error_text(int code) {
    switch (-code) {
    case EPIPE:
        return "nothing reads the pipe";
    case ETIMEDOUT:
        return "its reader did not take the data in time";
    case ENOTSUP:
        return "it is a socket or a block device";
    case EBADF:
        return "the program does not have that descriptor open for writing";
    default:
        return errno_text(code);
    }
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
