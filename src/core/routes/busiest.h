/* Leading a user who profiled an idle wrapper or master to the processes that do the work. */
#pragma once

#include <sys/types.h>

#include "lib/profile/profile.h"

struct busiest {
    struct busy_process {
        pid_t pid;
        int64_t cpu_ns;
    } * processes;
    size_t count;
};

/* At the start of a capture. */
int busiest_init(struct busiest *busiest);
void busiest_done(struct busiest *busiest);

/* At its end: if the profile is empty, or nearly so beside the others, says where to look. */
void busiest_advise(struct busiest *busiest, struct profile *profile);

/* The same for a CPU profile from the history. */
void busiest_advise_of_history(struct profile *profile);

/* For a profile of any kind: says where to look if the others have done most of the tree's work. */
void busiest_advise_if_outworked(struct profile *profile);
