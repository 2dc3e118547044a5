/* The comments of processes whose profiles are merged. What holds for all is said once, and what
 * holds for some names them. Our threads. */
#pragma once

#include <sys/types.h>

#include "lib/profile/profile.h"

#define REMARKS_MAX 32
#define REMARKS_SHARES_MAX 3

/* Zeroed at first. */
struct remarks {
    struct remark {
        char *text;
        pid_t first;
        size_t count;
        bool counts; /* some profile that has it also has samples, or is missing */
    } items[REMARKS_MAX];
    size_t count, profile_count;
    bool overflowed, is_of_history;
    struct share {
        pid_t pid;
        double weight;
    } shares[REMARKS_SHARES_MAX]; /* the heaviest processes, in order */
    double total;
    int64_t heaviest; /* the most samples in one profile, */
    char rate[128];   /* and what it says of the rate reached */
};

void remarks_done(struct remarks *remarks);

/* Moves the comments out of a process's profile, before it is merged. */
void remarks_take(struct remarks *remarks, struct profile *profile, pid_t pid);

/* A warning that a process has no profile, which names that process itself. */
void remarks_warn(struct remarks *remarks, const char *text);

void remarks_write(const struct remarks *remarks, struct profile *merged);
