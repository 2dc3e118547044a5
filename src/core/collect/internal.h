/* What the files behind capture.h share. */
#pragma once

#include "core/collect/capture.h"
#include "core/sources/wall.h"

/* Faster than this, signals would take a good part of the program's time. */
#define PERIOD_MIN (100 * NS_PER_US)

#define CREDIT_BUCKETS 256

struct capture {
    struct capture_options options;
    struct capture *next;
    bool ended;
    int64_t wall_clock_ns, started_ns, ended_ns, deadline;
    int64_t
        program_cpu_ns; /* used since the start, once it has ended; before, minus that at start */
    uint64_t refusals;  /* of timers, before it started */
    uint64_t signals;
    int64_t dropped; /* weight that did not fit in the ring */
    int64_t credit[CREDIT_BUCKETS];
    struct stacks stacks;
};

struct captures {
    struct lock lock;
    struct capture *running, *guard;
    size_t count;
    int64_t sampler_period, perf_period, wall_period;
    int64_t no_perf_until;
    struct wall *wall;
    bool threads_allowed, collector_runs;
    uint64_t started, samples, cut_samples;
    int64_t lost_ns;
};

extern struct captures captures;

/* All with the lock held. */

void capture_end_locked(struct capture *capture);

/* The CPU time of the program's threads. */
int64_t program_cpu_ns(void);

/* Hands what is in the ring to the running captures. */
void collector_drain(void);

/* Sets the sampler to what the running captures need, and starts the collector's thread. */
int collector_reconfigure(void);
