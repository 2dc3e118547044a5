/* A host for the collector with no preload behind it. The test sets the clock, the threads and the
 * samples; no thread is started. */
#pragma once

#include "abi/host.h"
#include "core/collect/capture.h"

#define FAKE_THREADS_MAX 512

struct fake_thread {
    pid_t tid;
    int64_t cpu_ns;
    uint64_t blocked_at; /* the one frame of its stack; 0 while it runs */
    bool wakes_when_read;
    unsigned stack_reads, clock_reads;
};

extern struct fake {
    int64_t now, cpu_ns;
    int64_t real_time_offset;
    struct settings settings;
    struct sampler_rates rates;
    int rates_error;
    bool heap_paused, has_no_proc;
    int64_t dropped[CAPTURE_KIND_COUNT];
    struct fake_thread threads[FAKE_THREADS_MAX];
    size_t slots;
    void (*on_modules_update)(void);
} fake;

/* For cmocka, around each test. The second fails if the store still holds anything. */
int fake_setup(void **state);
int fake_teardown(void **state);

/* Puts a sample of one frame in the ring. */
void fake_sample(enum capture_kind kind, pid_t tid, uint64_t frame, int64_t weight);

/* Adds an outer frame to the last sample. */
void fake_caller(uint64_t frame);

/* The collector's thread, for so long. Threads that are not blocked use all of that time. */
void fake_run(int64_t ns);

struct capture *fake_start(struct capture_options options);

/* The second value of the samples so far whose leaf is the frame. */
int64_t amount_at(struct capture *capture, uint64_t frame);
bool has_comment(struct capture *capture, const char *part);

/* Frames must lie in the one object of the fake process. */
#define CODE 0x10000
