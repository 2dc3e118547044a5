#include "preload/heap/profiler.h"

#include <stdio.h>

#include "base/file.h"
#include "preload/heap/control.h"
#include "preload/heap/hook.h"
#include "preload/heap/locks.h"
#include "preload/heap/mallctl.h"
#include "preload/sampler/threads.h"

#define DUMP_SIZE_MAX (256 * MIB)

/* While it sorts the stacks for a dump, jemalloc holds a lock that each sampled allocation needs.
 * docs/performance.md has the time for this many. */
#define BRIEF_STACKS_MAX 8000

typedef void backtrace_fn(void **frames, unsigned *count, unsigned capacity);
#define BACKTRACE_HOOK "experimental.hooks.prof_backtrace"
static backtrace_fn *original_hook;

static atomic_uint dumps_under_way;
static _Atomic size_t dumped_stacks, dumped_bytes; /* of the last dump */

/* It draws the first thread's first interval before it has read its options, and so samples that
 * thread's next allocation for certain. This makes that allocation one of ours. */
static void spend_first_sample(void) {
    bool was_working = working_for_us;
    working_for_us = true;
    allocator.free(allocator.malloc(64));
    working_for_us = was_working;
}

void profiler_options(bool active, char options[PROFILER_OPTIONS_SIZE]) {
    snprintf(options, PROFILER_OPTIONS_SIZE, "prof:true,prof_active:%s,lg_prof_sample:%d,",
             active ? "true" : "false", __builtin_ctzll(allocator_choice.sample_bytes));
}

bool profiler_start(void) {
    struct jemalloc *jemalloc = &allocator_choice.jemalloc;
    backtrace_fn *hook = hook_backtrace;
    bool profiling = false, accumulates = false;
    size_t shift = 0;
    if (GET("opt.prof", profiling) < 0 || !profiling || GET("prof.lg_sample", shift) < 0 ||
        GET(BACKTRACE_HOOK, original_hook) < 0 || SET(BACKTRACE_HOOK, hook) < 0)
        return false;
    GET("opt.prof_accum", accumulates);
    allocator_choice.sample_bytes = UINT64_C(1) << shift;
    jemalloc->can_sample = true;
    jemalloc->keeps_totals = accumulates && !jemalloc->is_builtin;
    spend_first_sample();
    return true;
}

bool profiler_is_active(void) {
    bool active = false;
    GET("prof.active", active);
    return active;
}

int profiler_set_active(bool active) {
    return SET("prof.active", active);
}

int profiler_reset(void) {
    dumped_stacks = dumped_bytes = 0;
    return mallctl_call("prof.reset", NULL, 0, NULL, 0);
}

void profiler_remove_hook(void) {
    if (allocator_choice.jemalloc.can_sample && original_hook)
        SET(BACKTRACE_HOOK, original_hook);
}

static void note_size(const struct buffer *dump) {
    size_t stacks = 0, bytes = 0;
    for (const char *at = buffer_text(dump); (at = strchr(at, '@')); at++)
        stacks++;
    GET("stats.allocated", bytes);
    dumped_stacks = stacks;
    dumped_bytes = bytes;
}

int profiler_dump(struct buffer *out) {
    _cleanup_(closep) int fd = memfd_create("profhttp-heap", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    char text[sizeof HEAP_DUMP_PATH + 16];
    const char *path = text;
    snprintf(text, sizeof text, HEAP_DUMP_PATH "%d", fd);
    errno = 0;
    dumps_under_way++;
    int r = SET("prof.dump", path);
    dumps_under_way--;
    if (r < 0)
        return errno ? -errno : -EIO;
    if (lseek(fd, 0, SEEK_SET) < 0)
        return -errno;
    r = fd_read_all(fd, DUMP_SIZE_MAX, out);
    if (r < 0)
        return r;
    const char *maps = strstr(buffer_text(out), "\nMAPPED_LIBRARIES:");
    if (maps)
        buffer_truncate(out, maps - out->data);
    note_size(out);
    return 0;
}

bool profiler_dump_is_brief(size_t live_bytes) {
    size_t growth = live_bytes - MIN(dumped_bytes, live_bytes);
    size_t likely = dumped_stacks + growth / allocator_choice.sample_bytes;
    if (allocator_choice.jemalloc.keeps_totals)
        likely = SIZE_MAX;
    /* It has no stack that our table has not seen. */
    return likely <= BRIEF_STACKS_MAX || totals_count() <= BRIEF_STACKS_MAX;
}

bool profiler_survived_fork(void) {
    /* jemalloc cannot begin a dump after one that never ended. */
    return atomic_exchange(&dumps_under_way, 0) == 0 || !locks_were_abandoned();
}

bool profiler_thread_counters(const uint64_t **allocated, const uint64_t **freed) {
    return GET("thread.deallocatedp", *freed) == 0 && GET("thread.allocatedp", *allocated) == 0;
}
