#include "core/sources/memory.h"

#include <stdio.h>

#include "abi/host.h"
#include "base/file.h"
#include "core/procfs/pagemap.h"
#include "core/procfs/smaps.h"

#define UNTOUCHED_NOTE                                                                             \
    "Part of the heap was never written to, or is swapped out. Only what is resident is counted, " \
    "split in proportion."

#define ESTIMATE_NOTE                                                                              \
    "The allocator keeps no account that can be read, so the live heap is an estimate from the "   \
    "samples. The rest of the heap, and other anonymous memory, are shown as unexplained."
#define NO_HEAP_NOTE                                                                               \
    "Without jemalloc, the heap cannot be told from other anonymous memory. Both are shown as "    \
    "unexplained."

/* Moves up to that many bytes from one part to another. */
static void move(size_t *from, size_t *to, size_t bytes) {
    bytes = MIN(bytes, *from);
    *from -= bytes;
    *to += bytes;
}

/* What smaps says beside the parts. */
struct survey {
    size_t shared;     /* anonymous memory that is no heap and no stack */
    size_t unreserved; /* of the rest, what was mapped with MAP_NORESERVE, as jemalloc does */
};

static size_t *part_of(const struct region *region, const struct own_thread_info *own,
                       size_t own_count, struct survey *survey, struct memory *memory) {
    const struct maps_line *range = &region->line;
    const char *path = range->path;
    if (streq(path, "[stack]"))
        return &memory->stacks;
    if (region_is_shared_anonymous(region))
        return &survey->shared;
    if (path[0] == '/')
        return startswith(basename(path), "libprofhttp") ? &memory->profiler : &memory->files;
    for (size_t i = 0; i < own_count; i++)
        if (own[i].stack >= range->start && own[i].stack < range->end &&
            range->end - range->start < 2 * MIB)
            return &memory->profiler;
    return &memory->anonymous;
}

static int read_smaps(struct error *error, struct survey *survey, struct memory *memory) {
    _cleanup_(smaps_done) struct smaps smaps = {0};
    struct own_thread_info own[OWN_THREADS_MAX];
    size_t own_count = host->own_threads(own);
    int r = smaps_read(error, &smaps);
    for (size_t i = 0; r == 0 && i < smaps.count; i++) {
        const struct region *region = &smaps.regions[i];
        size_t *part = part_of(region, own, own_count, survey, memory);
        *part += region->resident;
        memory->resident += region->resident;
        if (part == &memory->anonymous && region->is_unreserved)
            survey->unreserved += region->resident;
    }
    return r;
}

static void find_stacks(int pagemap, struct memory *memory) {
    for (size_t slot = 0, count = host->thread_slots(); slot < count; slot++) {
        struct thread_info thread;
        host->thread_describe(slot, &thread);
        move(&memory->anonymous, &memory->profiler, pagemap_resident(pagemap, thread.our_pages));
        /* The first slot is the main thread's, whose stack the kernel names. */
        if (thread.tid != 0 && slot > 0)
            move(&memory->anonymous, &memory->stacks, pagemap_resident(pagemap, thread.stack));
    }
    struct sampler_status sampler;
    host->sampler_get_status(&sampler);
    move(&memory->anonymous, &memory->profiler, pagemap_resident(pagemap, sampler.ring));
}

/* Metadata includes the leaves of a sparse tree, 2 MiB for each GiB of addresses in use. */
static size_t least_resident_metadata(const struct heap_stats *stats) {
    size_t sparse = 5 * MIB + (stats->resident + stats->retained) / (1024 * MIB) * (2 * MIB);
    return MAX(stats->metadata - MIN(stats->metadata, sparse), stats->metadata / 8);
}

/* Splits what the allocator has resident by its statistics, which count pages touched or not. */
static void split_heap(const struct heap_stats *stats, size_t resident, struct memory *memory) {
    size_t heap = 0;
    move(&memory->anonymous, &heap, resident);
    size_t live = stats->allocated - stats->own_allocated;
    size_t active = MAX(stats->active - stats->own_active, live);
    size_t dirty = stats->dirty - stats->own_dirty;

    move(&heap, &memory->profiler, stats->own_allocated + stats->own_dirty);
    size_t left = heap > active + dirty ? heap - active - dirty : 0;
    move(&heap, &memory->metadata, MIN(stats->metadata, MAX(left, least_resident_metadata(stats))));
    double touched = MIN((double)heap / (double)MAX(active + dirty, 1), 1);
    move(&heap, &memory->live, (size_t)((double)live * touched));
    move(&heap, &memory->fragmentation, (size_t)((double)(active - live) * touched));
    move(&heap, &memory->dirty, (size_t)((double)dirty * touched));
    memory->unexplained += heap;
    if (touched < 0.9 && active > 16 * MIB)
        memory->note = UNTOUCHED_NOTE;
}

static size_t resident_in_each(int pagemap, bool (*next)(size_t *, struct address_range *)) {
    size_t resident = 0;
    struct address_range range;
    for (size_t cursor = 0; next(&cursor, &range);)
        resident += pagemap_resident(pagemap, range);
    return resident;
}

/* Counts the blocks that are not in jemalloc's ranges, and leaves the rest in the statistics. */
static void find_large_blocks(int pagemap, struct heap_stats *stats, struct memory *memory) {
    size_t live = stats->large_allocated, dirty = stats->large_dirty;
    move(&memory->anonymous, &memory->live, stats->early_allocated);
    stats->allocated -= live + stats->early_allocated;
    stats->active -= live + stats->early_allocated;
    stats->dirty -= dirty;
    stats->resident -= live + dirty + stats->early_allocated;
    if (pagemap >= 0) {
        live = resident_in_each(pagemap, host->heap_next_large);
        dirty = resident_in_each(pagemap, host->heap_next_kept);
    }
    move(&memory->anonymous, &memory->live, live);
    move(&memory->anonymous, &memory->dirty, dirty);
    if (live < stats->large_allocated / 10 * 9 && stats->large_allocated > 16 * MIB)
        memory->note = UNTOUCHED_NOTE;
}

static size_t resident_in_jemalloc(int pagemap) {
    const struct address_range *ranges;
    size_t resident = 0;
    for (size_t i = 0, count = host->heap_ranges(&ranges); i < count; i++)
        resident += pagemap_resident(pagemap, ranges[i]);
    return resident;
}

static void find_jemalloc_heap(int pagemap, const struct survey *survey, struct heap_stats stats,
                               struct memory *memory) {
    find_large_blocks(pagemap, &stats, memory);
    const struct address_range *ranges;
    bool has_ranges = host->heap_ranges(&ranges) > 0 && pagemap >= 0;
    /* Without its ranges there are only upper bounds. With overcommit off, it does reserve. */
    size_t bound = MIN(stats.resident, survey->unreserved ?: SIZE_MAX);
    split_heap(&stats, has_ranges ? resident_in_jemalloc(pagemap) : bound, memory);
}

static void find_heap(int pagemap, const struct survey *survey, struct memory *memory) {
    struct heap_stats stats, account;
    bool has_stats = host->heap_get_stats(&stats) == 0;
    size_t python = heap_stats_take_python(&stats);
    move(&memory->anonymous, &memory->live, python);
    if (stats.has_jemalloc) {
        find_jemalloc_heap(pagemap, survey, stats, memory);
    } else if (host->heap_ask_allocator(&account) == 0) {
        memory->note = "The heap is as the program's allocator counts it, and includes the "
                       "profiler's own blocks.";
        split_heap(&account, account.resident, memory);
    } else {
        /* Beside such an allocator, the built-in one may serve our threads. */
        move(&memory->anonymous, &memory->profiler, resident_in_jemalloc(pagemap));
        move(&memory->anonymous, &memory->live, stats.allocated);
        move(&memory->anonymous, &memory->unexplained, SIZE_MAX);
        memory->note = has_stats ? ESTIMATE_NOTE : NO_HEAP_NOTE;
    }
}

/* The lowest limit from the cgroup up to its root. */
static size_t lowest_limit(const char *root, char *group, const char *file) {
    size_t lowest = 0;
    for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
        _cleanup_(buffer_done) struct buffer text = {0};
        char path[PATH_MAX];
        *slash = '\0';
        snprintf(path, sizeof path, "%s%s/%s", root, group, file);
        size_t limit =
            file_read(path, KIB, &text) == 0 ? strtoull(buffer_text(&text), NULL, 10) : 0;
        /* Version 1 spells "none" as a huge number. */
        if (limit != 0 && limit < (size_t)1 << 60 && (lowest == 0 || limit < lowest))
            lowest = limit;
    }
    return lowest;
}

static size_t cgroup_limit(void) {
    _cleanup_(buffer_done) struct buffer text = {0};
    size_t limit = 0;
    if (file_read("/proc/thread-self/cgroup", MIB, &text) < 0)
        return 0;
    for (char *rest = text.data, *line; limit == 0 && (line = strsep(&rest, "\n"));) {
        char *memory = strstr(line, ":memory:");
        if (startswith(line, "0::"))
            limit = lowest_limit("/sys/fs/cgroup", line + 3, "memory.max");
        else if (memory)
            limit = lowest_limit("/sys/fs/cgroup/memory", memory + 8, "memory.limit_in_bytes");
    }
    return limit;
}

int memory_measure(struct error *error, struct memory *memory) {
    *memory = (struct memory){0};
    struct survey survey = {0};
    int r = read_smaps(error, &survey, memory);
    if (r < 0)
        return r;
    _cleanup_(closep) int pagemap = pagemap_open();
    if (pagemap < 0)
        memory->note = "The process may not read its own pagemap, as after setuid. The heap is as "
                       "jemalloc counts it, and the stacks of threads are under anonymous.";
    find_stacks(pagemap, memory);
    find_heap(pagemap, &survey, memory);
    memory->anonymous += survey.shared;
    memory->cgroup_limit = cgroup_limit();
    return 0;
}
