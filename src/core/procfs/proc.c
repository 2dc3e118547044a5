#include "core/procfs/proc.h"

#include <stdio.h>

#include "abi/host.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/sys.h"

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

int proc_read_syscall(pid_t tid, struct proc_syscall *out) {
    char path[64], text[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    int r = proc_read_small(path, text, sizeof text);
    if (r < 0 || startswith(text, "running"))
        return r ?: -EBUSY;

    /* The number, perhaps six arguments, then sp and pc. */
    char *rest;
    *out = (struct proc_syscall){.number = strtol(text, &rest, 10)};
    for (size_t i = 0; *rest == ' '; i++) {
        out->sp = out->pc;
        out->pc = strtoull(rest + 1, &rest, 16);
        if (i < ELEMENTSOF(out->arguments))
            out->arguments[i] = out->pc;
    }
    return out->sp != 0 ? 0 : -ESRCH;
}

size_t proc_read_memory(uintptr_t address, void *out, size_t size) {
    long got = memory_copy(out, address, size);
    return MAX(got, 0);
}
