#include "preload/heap/control.h"

#include <stdio.h>

#include "base/file.h"
#include "base/lock.h"
#include "preload/heap/allocator.h"
#include "preload/heap/fork.h"
#include "preload/heap/hook.h"
#include "preload/heap/peak.h"
#include "preload/heap/totals.h"

#define DUMP_SIZE_MAX (256 * MIB)

static struct lock lock;
static struct {
    bool wanted; /* while paused, whether sampling is to go on afterwards */
    bool paused, from_start;
    int64_t active_since, paused_at, paused_total;
} state;
static uint64_t sample_bytes;
static _Atomic unsigned own_arena; /* 0 until it is made */

static int control(const char *name, void *old, size_t old_size, void *new, size_t new_size) {
    if (!allocator_choice.jemalloc.mallctl)
        return -ENOTSUP;
    return -allocator_choice.jemalloc.mallctl(name, old, old ? &old_size : NULL, new, new_size);
}

#define GET(name, value) control(name, &(value), sizeof(__typeof__(value)), NULL, 0)
#define SET(name, value) control(name, NULL, 0, &(value), sizeof(__typeof__(value)))

static int set_sampling(bool on) {
    return SET("prof.active", on);
}

/* Asks jemalloc, since a program with one of its own may switch it too. */
static bool is_active(void) {
    bool active = false;
    GET("prof.active", active);
    return state.paused ? state.wanted : active;
}

const char *heap_start(void) {
    bool profiling = false;
    size_t shift = 0;
    if (GET("opt.prof", profiling) < 0)
        return "the program's jemalloc was built without profiling; use one configured with "
               "--enable-prof";
    if (!profiling)
        return "jemalloc runs with prof:false; put prof:true in MALLOC_CONF, or take prof out of "
               "it";
    GET("prof.lg_sample", shift);
    sample_bytes = UINT64_C(1) << shift;

    void (*hook)(void **, unsigned *, unsigned) = hook_backtrace;
    if (hook_init(sample_bytes) < 0 || SET("experimental.hooks.prof_backtrace", hook) < 0) {
        set_sampling(false);
        return "the program's jemalloc takes no backtrace hook; use jemalloc 5.3 or later";
    }
    state.from_start = is_active();
    state.active_since = clock_ns(CLOCK_REALTIME);
    return NULL;
}

void heap_after_fork(bool keep) {
    lock = (struct lock){0};
    heap_set_paused(false);
    if (!keep && !allocator_choice.unavailable)
        set_sampling(false);
}

static int64_t paused_so_far(void) {
    return state.paused_total + (state.paused && state.wanted ? now_ns() - state.paused_at : 0);
}

void heap_get_status(struct heap_status *status) {
    *status = (struct heap_status){.allocator = allocator_choice.name,
                                   .unavailable = allocator_choice.unavailable,
                                   .is_builtin = allocator_choice.jemalloc.is_builtin,
                                   .is_glibc = allocator_choice.is_glibc};
    if (status->unavailable)
        return;
    HOLD(&lock);
    status->active = is_active();
    status->suspended = state.paused && state.wanted;
    status->totals_overflowed = totals_overflowed();
    status->from_start = state.from_start;
    status->active_since_ns = state.active_since;
    status->paused_ns = paused_so_far();
    status->sample_bytes = sample_bytes;
}

int heap_set_active(bool active) {
    if (allocator_choice.unavailable)
        return -ENOTSUP;
    HOLD(&lock);
    if (active == is_active())
        return 0;
    int r = set_sampling(active && !state.paused);
    if (r == 0 && !active)
        r = control("prof.reset", NULL, 0, NULL, 0);
    if (r < 0)
        return r;
    if (!active) {
        totals_reset();
        peak_reset();
    }
    state.wanted = active;
    state.from_start = false;
    state.active_since = clock_ns(CLOCK_REALTIME);
    state.paused_total = 0;
    state.paused_at = now_ns();
    return 0;
}

void heap_set_paused(bool paused) {
    if (allocator_choice.unavailable)
        return;
    HOLD(&lock);
    if (paused == state.paused)
        return;
    /* In this order, a fork at any moment leaves a child that can undo the pause. */
    if (paused) {
        state.wanted = is_active();
        state.paused_at = now_ns();
        state.paused = true;
        set_sampling(false);
    } else {
        set_sampling(state.wanted);
        state.paused_total = paused_so_far();
        state.paused = false;
    }
}

int heap_dump(struct buffer *out) {
    if (allocator_choice.unavailable)
        return -ENOTSUP;
    _cleanup_(closep) int fd = memfd_create("profhttp-heap", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    char text[sizeof HEAP_DUMP_PATH + 16];
    const char *path = text;
    snprintf(text, sizeof text, HEAP_DUMP_PATH "%d", fd);
    errno = 0;
    if (SET("prof.dump", path) < 0)
        return errno ? -errno : -EIO;
    return lseek(fd, 0, SEEK_SET) < 0 ? -errno : fd_read_all(fd, DUMP_SIZE_MAX, out);
}

static size_t arena_stat(unsigned arena, const char *what) {
    char name[64];
    size_t value = 0;
    snprintf(name, sizeof name, "stats.arenas.%u.%s", arena, what);
    GET(name, value);
    return value;
}

int heap_get_stats(struct heap_stats *stats) {
    *stats = (struct heap_stats){0};
    uint64_t epoch = 1;
    size_t page = 0, dirty_pages = 0;
    int r = SET("epoch", epoch);
    if (r == 0)
        r = GET("stats.allocated", stats->allocated);
    if (r < 0)
        return -ENOTSUP;
    GET("stats.active", stats->active);
    GET("stats.metadata", stats->metadata);
    GET("stats.resident", stats->resident);
    GET("stats.retained", stats->retained);
    GET("arenas.page", page);
    GET("stats.arenas." ALL_ARENAS ".pdirty", dirty_pages);
    stats->dirty = dirty_pages * page;

    unsigned arena = own_arena;
    if (arena != 0) {
        stats->own_allocated =
            arena_stat(arena, "small.allocated") + arena_stat(arena, "large.allocated");
        stats->own_active = arena_stat(arena, "pactive") * page;
        stats->own_dirty = arena_stat(arena, "pdirty") * page;
    }
    return 0;
}

static void append_text(void *out, const char *text) {
    buffer_puts(out, text);
}

int heap_print_stats(bool json, struct buffer *out) {
    if (!allocator_choice.jemalloc.mallctl)
        return -ENOTSUP;
    allocator_choice.jemalloc.stats_print(append_text, out, json ? "J" : "");
    return buffer_status(out);
}

bool heap_thread_counters(const uint64_t **allocated, const uint64_t **freed) {
    return GET("thread.deallocatedp", *freed) == 0 && GET("thread.allocatedp", *allocated) == 0;
}

void heap_exclude_thread(void) {
    if (!allocator_choice.jemalloc.mallctl)
        return;
    heap_fork_note_own_thread();
    unsigned arena;
    {
        HOLD(&lock);
        if (own_arena == 0 && GET("arenas.create", arena) == 0)
            own_arena = arena;
        arena = own_arena;
    }
    /* A cache for each of our threads would keep memory that we could not give back. */
    bool off = false;
    SET("thread.tcache.enabled", off);
    SET("thread.prof.active", off);
    if (arena != 0)
        SET("thread.arena", arena);
}

void heap_release_own(void) {
    char name[32];
    snprintf(name, sizeof name, "arena.%u.purge", own_arena);
    if (own_arena != 0)
        control(name, NULL, 0, NULL, 0);
}
