/* The threads of this process as the kernel has them, which includes those that libc starts behind
 * our back. There may be no /proc. */
#pragma once

#include <sys/types.h>

#include "base/macro.h"

/* Their number, or -1. It is cheap, safe anywhere, and keeps errno. */
long tasks_count(void);

/* The rest is for our threads. */

/* Whether /proc is there and numbers threads as we do: it may be another pid namespace's. */
bool proc_is_usable(void);

/* Their ids, for the caller to free. */
int tasks_list(pid_t **tids, size_t *count);

struct proc_stat {
    char name[64];
    char state;
    pid_t parent;
    long threads;
    size_t resident_bytes;
};

/* Of a process if tid is 0, else of that thread of it. */
int proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat);

/* The start of a file of /proc, with a NUL after it. */
int proc_read_small(const char *path, char *text, size_t size);
