/* What /proc and the kernel say of processes and threads. Our threads. There may be no /proc. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* Whether /proc is there and numbers threads as we do: it may be another pid namespace's. */
bool proc_is_usable(void);

struct proc_stat {
    char name[64];
    char state;
    pid_t parent;
    long threads;
    size_t resident_bytes;
};

/* Of a process if tid is 0, else of that thread of it. */
int proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat);

/* The arguments, each ended by a NUL. */
int proc_read_cmdline(pid_t pid, struct buffer *out);

/* -1 if the process is gone. */
int64_t proc_cpu_ns(pid_t pid);

/* The ids of this process's threads, for the caller to free. */
int proc_list_threads(pid_t **tids, size_t *count);

/* Where a thread is blocked. -EBUSY if it runs. number is -1 outside a system call. */
int proc_read_syscall(pid_t tid, long *number, uintptr_t *sp, uintptr_t *pc);

/* Copies this process's memory, as far as it is mapped. Returns how much. */
size_t proc_read_memory(uintptr_t address, void *out, size_t size);

/* A line of maps or smaps. */
struct proc_range {
    uint64_t start, end, offset;
    bool executable;
    const char *path; /* in the line */
};

/* False if the line, which ends in a NUL, starts no range. */
bool proc_parse_range(const char *line, struct proc_range *range);
