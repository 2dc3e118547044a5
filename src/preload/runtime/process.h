/* What the library knows of the process that it is in. Any thread. */
#pragma once

#include <stdatomic.h>

#include "base/sys.h"
#include "preload/tree/identity.h"

struct process {
    struct settings settings;
    struct tree_identity tree;
    bool inherited_tree;
    bool wanted;        /* the settings ask for a profiler here */
    atomic_bool active; /* interposers do more than pass calls on */
    pid_t pid;
    bool *is_original; /* on a page that the kernel clears in a copy */
    int64_t start_ns;
    int argc;
    char **argv;
};

extern struct process process;

/* Takes the calling process for the one that our state describes. */
void process_adopt(void);

/* Whether this is the first process of its tree. */
bool process_founded_tree(void);

/* The path of the program's file. The first call looks it up, and must not race with another. */
const char *process_executable(void);

/* Whether this is a child with memory of its own for which no fork handler has run. Its pid may not
 * tell: pid 1's child in a new pid namespace is pid 1 too. Before Linux 4.14, always false. */
static inline bool process_is_copy(void) {
    return process.active && process.is_original && !*process.is_original;
}

/* As process.active, but false in a child of vfork or a raw clone, whose state is its parent's. */
static inline bool process_is_ours(void) {
    return process.active && !process_is_copy() && sys_getpid() == process.pid;
}
