#include "preload/heap/stats.h"

#include <malloc.h>
#include <stdio.h>

#include "base/dynsym.h"
#include "preload/heap/builtin_start.h"
#include "preload/heap/control.h"
#include "preload/heap/early.h"
#include "preload/heap/fork.h"
#include "preload/heap/large.h"
#include "preload/heap/live.h"
#include "preload/heap/mallctl.h"
#include "preload/heap/separate.h"

static _Atomic unsigned own_arena; /* 0 until it is made */

static size_t arena_stat(unsigned arena, const char *what) {
    char name[64];
    size_t value = 0;
    snprintf(name, sizeof name, "stats.arenas.%u.%s", arena, what);
    GET(name, value);
    return value;
}

static void add_estimate(struct heap_stats *stats, size_t bytes) {
    stats->allocated += bytes;
    stats->active += bytes;
    stats->resident += bytes;
}

/* Those of the built-in malloc that jemalloc never sees. */
static void add_other_blocks(struct heap_stats *stats) {
    large_add_stats(stats);
    stats->early_allocated = early_live_bytes();
    add_estimate(stats, stats->early_allocated);
}

static int ask_jemalloc(struct heap_stats *stats) {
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
    add_other_blocks(stats);
    stats->has_jemalloc = true;
    return 0;
}

int heap_get_stats(struct heap_stats *stats) {
    *stats = (struct heap_stats){0};
    if (ask_jemalloc(stats) < 0) {
        struct heap_status status;
        heap_get_status(&status);
        if (!status.active || !allocator_choice.is_in_front)
            return -ENOTSUP;
        add_estimate(stats, live_estimate(SOURCE_MALLOC));
    }
    stats->python_allocated = live_estimate(SOURCE_PYTHON);
    add_estimate(stats, stats->python_allocated);
    return 0;
}

bool heap_get_early_stats(struct heap_stats *stats) {
    *stats = (struct heap_stats){0};
    add_other_blocks(stats);
    return builtin_is_put_off();
}

static int ask_glibc(struct heap_stats *stats) {
    struct mallinfo2 (*ask)(void) = dynsym_address(allocator_choice.provider, "mallinfo2");
    if (!ask)
        return -ENOTSUP;
    struct mallinfo2 info = ask();
    stats->allocated = info.uordblks + info.hblkhd;
    stats->resident = info.arena + info.hblkhd;
    stats->dirty = MIN(info.keepcost, stats->resident);
    stats->active = stats->resident - stats->dirty;
    return 0;
}

static int ask_tcmalloc(struct heap_stats *stats) {
    int (*ask)(const char *, size_t *) =
        dynsym_address(allocator_choice.provider, "MallocExtension_GetNumericProperty");
    size_t mapped = 0, physical = 0;
    if (!ask || !ask("generic.current_allocated_bytes", &stats->allocated) ||
        !ask("generic.heap_size", &mapped))
        return -ENOTSUP;
    ask("tcmalloc.pageheap_free_bytes", &stats->dirty);
    ask("tcmalloc.pageheap_unmapped_bytes", &stats->retained);
    ask("generic.total_physical_bytes", &physical);
    size_t pages = mapped - MIN(stats->retained, mapped);
    stats->resident = MAX(physical, pages);
    stats->metadata = stats->resident - pages;
    stats->active = pages - MIN(stats->dirty, pages);
    return 0;
}

int heap_ask_allocator(struct heap_stats *stats) {
    *stats = (struct heap_stats){0};
    if (!allocator_choice.is_in_front)
        return -ENOTSUP;
    return allocator_choice.is_glibc ? ask_glibc(stats) : ask_tcmalloc(stats);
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

/* The large and early blocks belong in the report's totals, though they are in none of its arenas.
 */
static void add_large_figures(bool json, struct buffer *text) {
    struct heap_stats large = {0};
    add_other_blocks(&large);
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

void heap_exclude_thread(void) {
    if (!allocator_choice.jemalloc.mallctl)
        return;
    heap_fork_note_own_thread();
    /* If two threads race, the arena of one stays empty. */
    unsigned arena = 0, none = 0;
    if (own_arena == 0 && GET("arenas.create", arena) == 0)
        atomic_compare_exchange_strong(&own_arena, &none, arena);
    arena = own_arena;
    /* A cache for each of our threads would keep memory that we could not give back. */
    bool off = false;
    SET("thread.tcache.enabled", off);
    if (allocator_choice.jemalloc.takes_samples)
        SET("thread.prof.active", off);
    if (arena != 0)
        SET("thread.arena", arena);
}

void heap_release_own(void) {
    separate_heap_release();
    char name[32];
    snprintf(name, sizeof name, "arena.%u.purge", own_arena);
    if (own_arena != 0)
        mallctl_call(name, NULL, 0, NULL, 0);
}
