#include "preload/heap/control.h"

#include <stdio.h>

#include "base/file.h"
#include "base/lock.h"
#include "preload/heap/allocator.h"
#include "preload/heap/fork.h"
#include "preload/heap/hook.h"
#include "preload/heap/large.h"
#include "preload/heap/locks.h"
#include "preload/heap/peak.h"
#include "preload/heap/system.h"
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
static atomic_uint dumps_under_way;

typedef void backtrace_fn(void **frames, unsigned *count, unsigned capacity);
#define BACKTRACE_HOOK "experimental.hooks.prof_backtrace"
static backtrace_fn *original_hook;

static int control(const char *name, void *old, size_t old_size, void *new, size_t new_size) {
    if (!allocator_choice.jemalloc.mallctl)
        return -ENOTSUP;
    return -allocator_choice.jemalloc.mallctl(name, old, old ? &old_size : NULL, new, new_size);
}

#define GET(name, value) control(name, &(value), sizeof(__typeof__(value)), NULL, 0)
#define SET(name, value) control(name, NULL, 0, &(value), sizeof(__typeof__(value)))

static int set_sampling(bool on) {
    large_set_sampling(on);
    return SET("prof.active", on);
}

/* Asks jemalloc, since a program with one of its own may switch it too. */
static bool is_active(void) {
    bool active = false;
    GET("prof.active", active);
    return state.paused ? state.wanted : active;
}

static bool takes_no_hook(void) {
    const char *version;
    return GET("version", version) == 0 && GET(BACKTRACE_HOOK, original_hook) < 0 &&
           strverscmp(version, "5.3") < 0;
}

const char *heap_start(void) {
    if (takes_no_hook())
        return "the program's jemalloc takes no backtrace hook; use jemalloc 5.3 or later, "
               "configured with --enable-prof";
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

    backtrace_fn *hook = hook_backtrace;
    if (hook_init(sample_bytes) < 0 || SET(BACKTRACE_HOOK, hook) < 0) {
        if (!allocator_choice.program_profiles)
            set_sampling(false);
        return "jemalloc took no backtrace hook, or there was no memory for the table of stacks";
    }
    state.from_start = is_active();
    large_set_sampling(state.from_start);
    state.active_since = clock_ns(CLOCK_REALTIME);
    return NULL;
}

void heap_after_fork(bool keep) {
    lock = (struct lock){0};
    heap_set_paused(false);
    /* jemalloc cannot begin a dump after one that never ended. */
    bool cannot_dump = atomic_exchange(&dumps_under_way, 0) > 0 && locks_were_abandoned();
    if ((!keep || cannot_dump) && !allocator_choice.unavailable &&
        !allocator_choice.program_profiles)
        set_sampling(false);
    if (cannot_dump)
        allocator_choice.unavailable = "the process was forked by a signal handler in the middle "
                                       "of a heap dump; ask its parent, or start it anew";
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
        large_forget_samples();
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
    if (allocator_choice.unavailable || allocator_choice.program_profiles)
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

void heap_confine(void) {
    heap_set_paused(true);
    if (allocator_choice.program_profiles && original_hook && !allocator_choice.unavailable)
        SET(BACKTRACE_HOOK, original_hook);
    system_confine();
}

/* The list of mappings at the end of jemalloc's dump is of no use to us, and has to make way. */
static int add_large_blocks(struct buffer *dump) {
    const char *maps = strstr(buffer_text(dump), "\nMAPPED_LIBRARIES:");
    if (maps)
        buffer_truncate(dump, maps - dump->data);
    return large_dump(dump);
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
    dumps_under_way++;
    int r = SET("prof.dump", path);
    dumps_under_way--;
    if (r < 0)
        return errno ? -errno : -EIO;
    if (lseek(fd, 0, SEEK_SET) < 0)
        return -errno;
    r = fd_read_all(fd, DUMP_SIZE_MAX, out);
    return r < 0 ? r : add_large_blocks(out);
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
    large_add_stats(stats);
    return 0;
}

static void append_text(void *out, const char *text) {
    buffer_puts(out, text);
}

/* Adds to the number after the first `key` that follows `section`. */
static void add_to_figure(struct buffer *text, const char *section, const char *key, size_t more) {
    const char *at = strstr(buffer_text(text), section);
    at = at ? strstr(at, key) : NULL;
    if (!at)
        return;
    char *end;
    at += strlen(key);
    size_t figure = strtoull(at, &end, 10);
    _cleanup_(buffer_done) struct buffer rest = {0};
    buffer_printf(&rest, " %zu", figure + more);
    buffer_puts(&rest, end);
    if (buffer_status(&rest) < 0)
        return;
    buffer_truncate(text, at - text->data);
    buffer_append(text, rest.data, rest.size);
}

/* The large blocks belong in the report's totals, though they are in none of its arenas. */
static void add_large_figures(bool json, struct buffer *text) {
    struct heap_stats large = {0};
    large_add_stats(&large);
    const struct {
        const char *in_json, *in_text;
        size_t bytes;
    } figures[] = {
        {"\"allocated\":", "Allocated:", large.allocated},
        {"\"active\":", "active:", large.active},
        {"\"resident\":", "resident:", large.resident},
        {"\"mapped\":", "mapped:", large.resident},
    };
    for (size_t i = 0; i < ELEMENTSOF(figures) && large.resident > 0; i++)
        add_to_figure(text, json ? "\"stats\":{" : "\nAllocated:",
                      json ? figures[i].in_json : figures[i].in_text, figures[i].bytes);
}

int heap_print_stats(bool json, struct buffer *out) {
    if (!allocator_choice.jemalloc.mallctl)
        return -ENOTSUP;
    allocator_choice.jemalloc.stats_print(append_text, out, json ? "J" : "");
    add_large_figures(json, out);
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
