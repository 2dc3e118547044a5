/* What /proc and the kernel say of processes and threads. Our threads. There may be no /proc. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/tasks.h"

/* The arguments, each ended by a NUL. */
int proc_read_cmdline(pid_t pid, struct buffer *out);

/* -1 if the process is gone. */
int64_t proc_cpu_ns(pid_t pid);

struct proc_syscall {
    long number; /* -1 outside a system call */
    uintptr_t sp, pc;
    uintptr_t arguments[4]; /* the first ones */
};

/* Where a thread is blocked. -EBUSY if it runs. */
int proc_read_syscall(pid_t tid, struct proc_syscall *out);

/* Copies this process's memory, as far as it is mapped. Returns how much. */
size_t proc_read_memory(uintptr_t address, void *out, size_t size);
