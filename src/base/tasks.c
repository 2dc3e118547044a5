#include "base/tasks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/file.h"
#include "base/number.h"
#include "base/sys.h"

long tasks_count(void) {
    KEEP_ERRNO;
    /* The folder has a link for each thread, beside the two that every folder has. */
    struct stat folder;
    return stat("/proc/self/task", &folder) < 0 ? -1 : (long)folder.st_nlink - 2;
}

bool proc_is_usable(void) {
    char link[64] = {0}, expected[64];
    snprintf(expected, sizeof expected, "%d/task/%d", getpid(), gettid());
    return readlink("/proc/thread-self", link, sizeof link - 1) > 0 && streq(link, expected);
}

int proc_read_small(const char *path, char *text, size_t size) {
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
    int r = proc_read_small(path, text, sizeof text);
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

int tasks_list(pid_t **tids, size_t *count) {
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
