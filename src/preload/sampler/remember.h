/* Putting the samples of the program's threads into the history. Safe in a signal handler and
 * inside malloc, except where it says otherwise. */
#pragma once

#include "preload/sampler/mixer.h"
#include "preload/sampler/threads.h"

/* The time between CPU samples of the history, or 0 for none; and whether it takes allocations. */
void remember_configure(int64_t cpu_period_ns, bool allocations);

/* The sampler may run faster than the history wants. Given the CPU time of a sample, this says how
 * much of it the history is to get, which is mostly 0 then. */
int64_t remember_thin_cpu(struct thread *thread, int64_t ns);
void remember_cpu(struct thread *thread, struct mixed_stack stack, int64_t ns);

/* A sampled allocation of the calling thread, with the objects and bytes that it stands for. */
void remember_allocation(const uint64_t *frames, size_t frame_count, double objects, double bytes);

/* The service thread, about once a second. Returns the bytes ever allocated, by estimate, and from
 * their rate sets how many allocations are kept. */
int64_t remember_pace_allocations(int64_t elapsed_ns);

/* Our threads: time that a thread spent, as the core's wall source saw it. */
void remember_wall(const struct raw_sample *sample);
