/* The capture that PROFHTTP_SIGNAL starts and stops. The recorder alone. */
#pragma once

#include "core/record/record_file.h"

#define UNWRITTEN_MAX 4

/* Zeroed at first. */
struct signal_recording {
    struct recording current;
    int64_t deadline;
    struct buffer unwritten[UNWRITTEN_MAX]; /* oldest first */
    size_t unwritten_count;
};

void signal_recording_toggle(struct signal_recording *recording);

/* Stops it if its time is up, or it was forced to end. Returns when to call again. */
int64_t signal_recording_tend(struct signal_recording *recording);

void signal_recording_finish(struct signal_recording *recording);
