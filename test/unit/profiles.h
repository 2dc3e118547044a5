/* Profiles for the unit tests: built from short text, at random, and described as text. */
#pragma once

#include "lib/format/format.h"
#include "unit.h"

#define OWNED _cleanup_(profile_freep) struct profile *
#define BYTES _cleanup_(buffer_done) struct buffer

/* samples/count and cpu/nanoseconds, at 100 Hz. */
struct profile *cpu_profile(void);
#define CPU_PERIOD 10000000

/* A mapping of 64 KiB, at offset 0x1000 of its file. */
uint32_t add_mapping(struct profile *profile, const char *path, const char *build_id,
                     uint64_t start);

/* names is "inner,outer" for inline frames, or "" for none. */
uint32_t add_location(struct profile *profile, uint32_t mapping, uint64_t offset,
                      const char *names);

/* The locations, leaf first, end in PROFILE_NONE; CPU_SAMPLE adds that. thread may be NULL. */
void add_cpu_sample(struct profile *profile, int64_t count, const char *thread,
                    const uint32_t *frames);
#define CPU_SAMPLE(profile, count, thread, ...)                                                    \
    add_cpu_sample(profile, count, thread, (uint32_t[]){__VA_ARGS__, PROFILE_NONE})

/* Uses every field that pprof has. A heap profile, or else a CPU profile. */
struct profile *random_profile(unsigned seed, bool heap);

/* These fail the test on an error. The caller frees the result. */
struct profile *read_profile(const void *data, size_t size);
struct profile *read_text(const char *text);
struct buffer write_as(const struct profile *profile, const char *format);
struct profile *through(const struct profile *profile, const char *format);

/* Everything in the profile, without the positions in its tables. */
struct buffer describe(const struct profile *profile);

int64_t total_of(const struct profile *profile, size_t type);
void assert_written(const struct profile *profile, const char *format, const char *expected);
void assert_contains(const char *text, const char *part);
