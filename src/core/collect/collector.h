/* The collector hands each event to the running captures of its kind. It has a thread for as long
 * as any runs. Everything here needs its lock held, except collector_init(). */
#pragma once

#include "base/lock.h"
#include "core/collect/capture.h"
#include "core/collect/source.h"
#include "core/collect/sums.h"
#include "core/collect/timeline.h"

#define CARRY_BUCKETS 256

/* The program's CPU time so far, and how it is being sampled. */
struct cpu_reading {
    int64_t used_ns, own_ns; /* by its threads, and by ours */
    int64_t ticked_ns; /* by both, if each of the kernel's ticks counts for whoever it finds */
    bool between_ticks;
    uint64_t refused_timers;
};

/* What a capture has seen. It stops changing when the capture ends. */
struct tally {
    int64_t wall_clock_ns, started_ns, ended_ns;
    struct cpu_reading cpu_at_start, cpu_at_end;
    uint64_t events;
    int64_t dropped; /* what did not fit in the ring: nanoseconds, or a count */
    struct sums sums;
    struct timeline timeline;
};

struct capture {
    struct capture_options options;
    struct capture *next;
    bool ended;
    int64_t deadline;
    int64_t carry[CARRY_BUCKETS]; /* time short of a whole period, by thread */
    struct tally tally;
};

struct collector {
    struct lock lock;
    const struct source *const *sources; /* by kind */
    struct capture *running;
    struct capture *guard; /* the one of them that pauses heap sampling */
    size_t count;
    int64_t periods[CAPTURE_KIND_COUNT]; /* the shortest of each kind's captures; 0 for none */
    bool threads_allowed, thread_runs;

    /* Since the process started. */
    uint64_t started, samples, cut_samples;
    int64_t lost_ns;
};

extern struct collector collector;

void collector_init(const struct source *const sources[CAPTURE_KIND_COUNT]);

void collector_emit(const struct event *event);

/* Emits the samples that wait in the ring. */
void collector_drain(void);

/* Emits all that has happened up to now. */
void collector_flush(void);

/* Makes a capture run, and ends it. Ending does nothing to one that has ended. */
int collector_add(struct capture *capture);
void collector_end(struct capture *capture);

/* Sets the sampler and the sources to what the running captures need, and starts the thread. */
int collector_reconfigure(void);

/* The CPU time of the program's threads. Needs no lock. */
int64_t program_cpu_ns(void);

/* Takes the last readings of a tally, or of a copy of one that is still running. */
void tally_end(struct tally *tally);
