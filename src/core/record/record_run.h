/* The capture of a whole run, for PROFHTTP_OUTPUT. The recorder alone.
 *
 * A file is written at exit. In a folder, each process keeps a piece up to date, so that one that
 * is killed loses only its last moment. */
#pragma once

#include <sys/stat.h>

#include "core/record/record_file.h"

/* Zeroed at first. */
struct run_recording {
    struct recording current;
    uint64_t unique;
    int64_t due;
    int64_t earlier_cpu_ns; /* of the programs that this process ran before */
    struct stat descriptor; /* at the start, if the output names one */
    bool has_complained;
};

/* Does nothing in a process that has no file of its own to write. */
void run_recording_start(struct run_recording *recording);

bool run_recording_needs_tending(const struct run_recording *recording);

/* Returns when to call again. */
int64_t run_recording_tend(struct run_recording *recording);

/* An exec can fail, so before one the capture goes on. */
void run_recording_finish(struct run_recording *recording, bool exiting);
