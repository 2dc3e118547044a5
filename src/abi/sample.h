/* What the core may know of the program's threads, and of the samples taken on them. */
#pragma once

#include <sys/types.h>

#include "abi/locks.h"
#include "abi/walk.h"
#include "settings/kinds.h"

#define THREAD_NAME_SIZE 16
/* A thread's labels are pairs of "key\0value\0", of at most this many bytes in all. */
#define LABELS_SIZE 256
/* With those that a source adds, such as the state of a thread. */
#define EVENT_LABELS_SIZE (LABELS_SIZE + 64)

#define OWN_THREADS_MAX 96

struct address_range {
    uintptr_t start, end;
};

/* One of the program's threads. */
struct thread_info {
    pid_t tid;                      /* 0 if the slot is free */
    struct address_range stack;     /* empty if unknown */
    struct address_range our_pages; /* the signal stack and buffers that we keep for it */
    uintptr_t handle;               /* its pthread_t, or 0 if unknown */
    struct lock_span wait; /* the one that the preload is timing, without an end; or all 0 */
};

/* One of the profiler's threads. */
struct own_thread_info {
    pid_t tid;
    uintptr_t stack; /* an address in it */
};

/* A sample as a program's thread took it. Its pointers last only for the call that it is given to.
 */
struct raw_sample {
    enum capture_kind kind;
    int64_t time_ns; /* of the monotonic clock */
    int64_t weight;  /* nanoseconds of CPU time, or the bytes of an allocation */
    pid_t tid;
    const char *thread_name; /* THREAD_NAME_SIZE bytes */
    const char *labels;
    size_t labels_size;
    const uint64_t *frames;
    size_t frame_count;
    bool is_cut;
    const struct snapshot *snapshot; /* to finish a cut stack from, or NULL */
    /* With a snapshot, the frames are the native ones alone. If there are runs to mix in after
     * finishing, there is also a stack pointer for each frame. */
    struct runs runs;
    const uintptr_t *stack_pointers;
    const struct lock_span *span; /* of CAPTURE_LOCKS alone */
};

typedef void raw_sample_fn(const struct raw_sample *sample);

/* How often to sample. 0 switches that sampling off. */
struct sampler_rates {
    int64_t timer_period_ns;   /* of each thread's CPU time */
    int64_t precise_period_ns; /* to be reached, with perf events if timers are too coarse */
    uint32_t object_interval;  /* one allocation in so many */
};

struct sampler_status {
    int64_t tick_ns;           /* the kernel fires CPU timers only this often */
    bool between_ticks;        /* perf events take the samples, and need no tick */
    uint64_t refused_timers;   /* how often a thread was left without a timer, */
    int refusal;               /* and why the last time: a negative errno */
    struct address_range ring; /* the pages that samples pass through */
};
