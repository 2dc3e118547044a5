#include "core/procfs/proc.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>

#include "abi/host.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/sys.h"

DEFINE_CLEANUP(DIR *, closedir)

bool proc_is_usable(void) {
    char link[64] = {0}, expected[64];
    snprintf(expected, sizeof expected, "%d/task/%d", getpid(), gettid());
    return readlink("/proc/thread-self", link, sizeof link - 1) > 0 && streq(link, expected);
}

static int read_small(const char *path, char *text, size_t size) {
    _cleanup_(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);
    if (got < 0)
        return -errno;
    text[got] = '\0';
    return 0;
}

int proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat) {
    char path[64], text[1024] = "";
    *stat = (struct proc_stat){0};
    /* A thread's file is quick to make: the process's sums over all its threads. */
    snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid ?: pid);
    int r = read_small(path, text, sizeof text);
    char *name = strchr(text, '('), *rest = strrchr(text, ')');
    if (r < 0 || !name || !rest || rest < name || !rest[1])
        return r ?: -EBADMSG;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(rest - name - 1), name + 1);
    stat->state = rest[2];

    /* Fields are numbered as in proc(5). */
    rest += 3;
    for (int field = 4; field <= 24; field++) {
        long value = strtol(rest, &rest, 10);
        if (field == 4)
            stat->parent = (pid_t)value;
        else if (field == 20)
            stat->threads = value;
        else if (field == 24)
            stat->resident_bytes = (size_t)value * getpagesize();
    }
    return 0;
}

int proc_read_cmdline(pid_t pid, struct buffer *out) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
    bool own = pid == getpid();
    int r = file_read(own ? "/proc/thread-self/cmdline" : path, MIB, out);
    if (r == -ENOENT && own) {
        for (int i = 0; i < host->argc && host->argv[i]; i++)
            buffer_append(out, host->argv[i], strlen(host->argv[i]) + 1);
        return buffer_status(out);
    }
    return r == -EFBIG ? 0 : r;
}

int64_t proc_cpu_ns(pid_t pid) {
    clockid_t clock;
    return clock_getcpuclockid(pid, &clock) == 0 ? clock_ns(clock) : -1;
}

int proc_list_threads(pid_t **tids, size_t *count) {
    _cleanup_(closedirp) DIR *folder = proc_is_usable() ? opendir("/proc/self/task") : NULL;
    _cleanup_(freep) pid_t *list = NULL;
    size_t capacity = 0;
    *count = 0;
    if (!folder)
        return -ENOENT;
    for (struct dirent *entry; (entry = readdir(folder));) {
        uint64_t tid;
        if (parse_u64(entry->d_name, 1, INT32_MAX, &tid) < 0)
            continue;
        if (ARRAY_RESERVE(list, capacity, *count + 1) < 0)
            return -ENOMEM;
        list[(*count)++] = (pid_t)tid;
    }
    *tids = TAKE_PTR(list);
    return 0;
}

int proc_read_syscall(pid_t tid, long *number, uintptr_t *sp, uintptr_t *pc) {
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    int r = read_small(path, text, sizeof text);
    if (r < 0 || startswith(text, "running"))
        return r ?: -EBUSY;

    /* The number, perhaps six arguments, then sp and pc. */
    char *rest;
    *number = strtol(text, &rest, 10);
    *sp = *pc = 0;
    while (*rest == ' ') {
        *sp = *pc;
        *pc = strtoull(rest + 1, &rest, 16);
    }
    return *sp != 0 ? 0 : -ESRCH;
}

size_t proc_read_memory(uintptr_t address, void *out, size_t size) {
    long got = memory_copy(out, address, size);
    return MAX(got, 0);
}

bool proc_parse_range(const char *line, struct proc_range *range) {
    const char *end = line + strlen(line);
    if (scan_u64(&line, end, 16, &range->start) < 0 || *line++ != '-' ||
        scan_u64(&line, end, 16, &range->end) < 0 || end - line < 7)
        return false;
    range->executable = line[3] == 'x';
    line += 6;
    if (scan_u64(&line, end, 16, &range->offset) < 0)
        return false;
    for (int field = 0; field < 2; field++) { /* the device and the inode */
        line += strspn(line, " ");
        line += strcspn(line, " ");
    }
    range->path = line + strspn(line, " ");
    return true;
}
