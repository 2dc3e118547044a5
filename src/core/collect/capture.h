/* Captures: any number at once, each at its own rate, fed by the one sampler. Our threads. */
#pragma once

#include "abi/heap.h"
#include "base/error.h"
#include "core/collect/event.h"
#include "lib/profile/profile.h"
#include "settings/settings.h"

#define CAPTURES_MAX 16

struct capture_options {
    enum capture_kind kind;
    int64_t period;      /* nanoseconds, or allocations */
    int64_t duration_ns; /* after which it ends by itself, or NEVER */
    bool guarded;        /* pauses heap sampling; one at a time */
    bool force;          /* ends the guarded capture that runs */
    bool merge_threads;
    bool feeds_history; /* its events go there, and it is not counted as a capture */
    bool keeps_times;   /* of each event, beside the sums */
    int ended_fd;       /* an eventfd that is written when it ends, or -1 */
    enum blame blame;
};

struct capture;

/* Whether the collector's thread may run. Captures go on while it does not, as far as the ring
 * holds. */
void captures_set_threads_allowed(bool allowed);

/* -EPERM: switched off. -EBUSY: another is guarded. -EAGAIN: too many. */
int capture_start(const struct capture_options *options, struct error *error, struct capture **out);

/* Does nothing to one that has ended. */
void capture_end(struct capture *capture);
bool capture_has_ended(const struct capture *capture);

/* Ends it too. */
void capture_free(struct capture *capture);
DEFINE_CLEANUP(struct capture *, capture_free)

/* What it has so far, without names. */
int capture_profile(struct capture *capture, struct profile **out);

/* Brings every running capture up to now. */
void captures_flush(void);

/* Switches heap sampling as the guard allows. -EBUSY: activating under the guard. */
int captures_set_heap_active(bool active);

struct captures_status {
    struct heap_status heap; /* of the same moment */
    bool guarded;
    size_t count;
    struct {
        struct capture_options options;
        int64_t elapsed_ns;
    } running[CAPTURES_MAX];
    uint64_t started, samples, cut_samples; /* ever */
    int64_t lost_ns;
};

void captures_get_status(struct captures_status *status);
