/* The dead processes that left evidence in a folder. */
#pragma once

#include "lib/evidence/evidence.h"

struct dead_process {
    char *path;
    struct buffer bytes;
    struct evidence evidence;
};

/* Zeroed at first. */
struct dead_list {
    struct dead_process *items; /* by when their evidence ends, the latest last */
    size_t count, capacity;
    size_t alive, unread; /* how many files were left out for these reasons */
};

/* place is a folder, or one file. A pid other than 0 leaves out all others. Reports each file that
 * cannot be read, and returns an exit status. */
int dead_list_load(const char *place, pid_t pid, struct dead_list *list);
void dead_list_done(struct dead_list *list);

/* Says why the list is empty. */
void dead_list_report_none(const struct dead_list *list, const char *place, pid_t pid);
