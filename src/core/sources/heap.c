#include "core/sources/heap.h"

#include "abi/host.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "core/collect/builder.h"
#include "lib/format/heap_dump.h"
#include "lib/profile/combine.h"

struct heap_builder {
    struct builder builder;
    bool takes_totals; /* of the dump */
    struct heap_sums sums;
};

int heap_profile_check(struct error *error) {
    struct heap_status status;
    host->heap_get_status(&status);
    if (status.unavailable)
        return error_set(error, -ENOTSUP, "heap profiling is unavailable: %s", status.unavailable);
    return status.active ? 0 : error_set(error, -EACCES, "heap profiling not activated");
}

static int add_stack(void *context, const uint64_t *frames, size_t count,
                     const int64_t dumped[HEAP_VALUE_COUNT]) {
    struct heap_builder *heap = context;
    int64_t values[HEAP_VALUE_COUNT];
    memcpy(values, dumped, sizeof values);
    if (!heap->takes_totals)
        values[HEAP_ALLOC_OBJECTS] = values[HEAP_ALLOC_SPACE] = 0;
    if (count == 0 || frames[0] == HEAP_FRAME_OURS ||
        (values[HEAP_ALLOC_SPACE] == 0 && values[HEAP_INUSE_SPACE] == 0))
        return 0;

    heap->sums.live += values[HEAP_INUSE_SPACE];
    heap->sums.allocated += values[HEAP_ALLOC_SPACE];
    if (builder_add_stack(&heap->builder, frames, count, values)) {
        heap->sums.live_cut += values[HEAP_INUSE_SPACE];
        heap->sums.allocated_cut += values[HEAP_ALLOC_SPACE];
    }
    return 0;
}

static void add_totals(struct heap_builder *heap) {
    struct heap_total total;
    heap->takes_totals = true;
    for (size_t cursor = 0; host->heap_next_total(&cursor, &total);) {
        int64_t values[HEAP_VALUE_COUNT] = {
            [HEAP_ALLOC_OBJECTS] = total.objects, [HEAP_ALLOC_SPACE] = total.bytes};
        add_stack(heap, total.frames, total.frame_count, values);
    }
}

/* Memory of a Go heap or of a prefixed allocator never passes through malloc. */
static void warn_of_other_memory(struct profile *profile) {
    _cleanup_(buffer_done) struct buffer text = {0};
    struct heap_stats stats;
    if (file_read("/proc/thread-self/status", MIB, &text) < 0 || host->heap_get_stats(&stats) < 0)
        return;
    const char *line = strstr(buffer_text(&text), "RssAnon:");
    size_t anonymous = line ? strtoull(line + strlen("RssAnon:"), NULL, 10) * KIB : 0;
    /* The samples say nothing of what an allocator keeps. */
    bool is_exact = stats.has_jemalloc && stats.python_allocated == 0;
    if (anonymous > 2 * stats.resident + 16 * MIB)
        profile_comment(profile,
                        "Warning: about %zu MiB of the program's memory %sdoes not come from "
                        "malloc, and is not in this profile; see /memory and /profile/mmap",
                        (anonymous - stats.resident) / MIB,
                        is_exact ? "" : "is free but kept by an allocator, or ");
}

static void warn_of_pause(struct profile *profile, int64_t paused_ns) {
    if (paused_ns > 0)
        profile_comment(profile,
                        "Warning: sampling was paused for %.1f s by guarded CPU captures; "
                        "allocations made meanwhile are missing (guard=0 avoids the pause)",
                        (double)paused_ns / NS_PER_S);
}

static void warn_of_cut_stacks(struct profile *profile, const char *kind, int64_t cut,
                               int64_t total) {
    if (cut > 0)
        profile_comment(profile,
                        "%s: %lld of %lld %s bytes have a stack that was too deep or could not "
                        "be followed; they are under " FRAME_CUT,
                        cut * 100 >= total ? "Warning" : "Cut stacks", (long long)cut,
                        (long long)total, kind);
}

/* What holds for a profile of any stretch of time. */
static void describe_limits(struct profile *profile, const struct heap_status *status) {
    if (status->totals_overflowed)
        profile_comment(profile,
                        "Warning: the table of stacks is full; for later ones, the %s "
                        "have only their innermost frames",
                        status->keeps_live_stacks ? "cumulative values" : "samples");
    if (status->python_obstacle)
        profile_comment(profile, "Warning: Python's small objects are missing, since %s",
                        status->python_obstacle);
    if (status->dropped_samples > 0)
        profile_comment(profile,
                        "Warning: %zu samples found no room in the table of live blocks, so the "
                        "live values are too low; raise PROFHTTP_HEAP_SAMPLE_BYTES",
                        status->dropped_samples);
}

static void warn_if_empty(struct profile *profile, const struct heap_status *status) {
    if (profile->sample_count == 0)
        profile_comment(
            profile,
            "Warning: no allocation was sampled; there is one sample for about every %llu bytes "
            "(PROFHTTP_HEAP_SAMPLE_BYTES)",
            (unsigned long long)status->sample_bytes);
}

static void describe(struct profile *profile, const struct heap_sums *sums,
                     const struct heap_status *status) {
    if (!status->from_start)
        profile_comment(
            profile, "Warning: sampling was activated %.0f s ago; earlier allocations are missing",
            (double)(clock_ns(CLOCK_REALTIME) - status->active_since_ns) / NS_PER_S);
    warn_of_pause(profile, status->paused_ns);
    warn_of_cut_stacks(profile, "live", sums->live_cut, sums->live);
    describe_limits(profile, status);
    warn_if_empty(profile, status);
}

/* Adds the part of a known total that the samples do not stand for. */
static void add_unsampled(struct heap_builder *heap, int64_t total) {
    static const uint64_t unsampled[] = {MARKER_FRAME(MARKER_UNSAMPLED)};
    int64_t values[HEAP_VALUE_COUNT] = {[HEAP_INUSE_SPACE] = total - heap->sums.live};
    if (values[HEAP_INUSE_SPACE] > 0)
        add_stack(heap, unsampled, 1, values);
}

/* What goes into a profile. */
struct contents {
    const struct buffer *dump;
    bool with_totals;
    size_t true_size; /* of the live heap, if some of it had no chance of a sample; or 0 */
};

static int build(struct contents contents, struct error *error, struct heap_snapshot *out) {
    const struct heap_status *status = &out->status;
    host->heap_get_status(&out->status);
    struct heap_builder heap = {.takes_totals = contents.with_totals && status->dump_has_totals};
    int r = builder_init(&heap.builder, true);
    if (r == 0) {
        uint64_t sample_bytes;
        heap_profile_init(heap.builder.profile, status->sample_bytes);
        heap.builder.profile->time_ns = clock_ns(CLOCK_REALTIME);
        r = heap_dump_scan(contents.dump->data, contents.dump->size, add_stack, &heap, error,
                           &sample_bytes);
    }
    if (r == 0) {
        if (contents.with_totals)
            add_totals(&heap);
        add_unsampled(&heap, (int64_t)contents.true_size);
        out->sums = heap.sums;
        r = builder_finish(&heap.builder, &out->profile);
    }
    builder_done(&heap.builder);
    return r;
}

static int dump_now(struct error *error, struct buffer *dump) {
    int r = heap_profile_check(error);
    if (r < 0)
        return r;
    r = host->heap_dump(dump);
    return r < 0 ? error_set(error, -EIO, "the heap could not be dumped: %s", errno_text(r)) : 0;
}

int heap_snapshot_take(struct error *error, struct heap_snapshot *out) {
    _cleanup_(buffer_done) struct buffer dump = {0};
    return dump_now(error, &dump)
               ?: build((struct contents){&dump, .with_totals = true}, error, out);
}

void heap_snapshot_done(struct heap_snapshot *snapshot) {
    profile_free(snapshot->profile);
    snapshot->profile = NULL;
}

int heap_profile_now(struct error *error, struct profile **out) {
    struct heap_snapshot now = {0};
    int r = heap_snapshot_take(error, &now);
    if (r < 0)
        return r;
    describe(now.profile, &now.sums, &now.status);
    warn_of_other_memory(now.profile);
    *out = now.profile;
    return 0;
}

int heap_profile_growth(const struct heap_snapshot *before, struct error *error,
                        struct profile **out) {
    _cleanup_(heap_snapshot_done) struct heap_snapshot after = {0};
    int r = heap_snapshot_take(error, &after);
    if (r == 0 && after.status.active_since_ns != before->status.active_since_ns)
        r = error_set(error, -EBUSY, "the heap profile was reset meanwhile; ask again");
    r = r ?: profile_diff(before->profile, after.profile, error, out);
    if (r < 0)
        return r;
    (*out)->time_ns = before->profile->time_ns;
    warn_of_pause(*out, after.status.paused_ns - before->status.paused_ns);
    warn_of_cut_stacks(*out, "allocated", after.sums.allocated_cut - before->sums.allocated_cut,
                       after.sums.allocated - before->sums.allocated);
    describe_limits(*out, &after.status);
    warn_if_empty(*out, &after.status);
    warn_of_other_memory(*out);
    return 0;
}

static void comment_in_si(struct profile *profile, const char *key, size_t bytes) {
    profile_comment(profile, "%s: %s", key, text_bytes(bytes, AMOUNT_SI).text);
}

static size_t live_bytes(void) {
    struct heap_stats stats = {0};
    host->heap_get_stats(&stats);
    return stats.allocated - stats.own_allocated;
}

/* The peak that was kept, or the heap as it is if that is larger, both before and after its dump.
 */
static int find_peak(struct error *error, struct heap_peak *peak) {
    int r = heap_profile_check(error) ?: host->heap_get_peak(peak);
    size_t before = live_bytes();
    if (r < 0 || before < peak->bytes)
        return r;
    _cleanup_(buffer_done) struct buffer dump = {0};
    r = dump_now(error, &dump);
    size_t after = live_bytes(), bytes = MIN(before, after);
    if (r < 0 || bytes < peak->bytes)
        return r;
    struct heap_status status;
    host->heap_get_status(&status);
    buffer_done(&peak->dump);
    peak->dump = dump;
    dump = (struct buffer){0};
    peak->bytes = bytes;
    peak->time_ns = clock_ns(CLOCK_REALTIME);
    peak->paused_ns = status.paused_ns;
    return 0;
}

int heap_profile_peak(struct error *error, struct profile **out) {
    struct heap_peak peak = {0};
    struct heap_snapshot then = {0};
    int r = find_peak(error, &peak);
    host->heap_get_status(&then.status);
    bool has_gaps = peak.paused_ns > 0 || !then.status.from_start;
    struct contents contents = {&peak.dump, .true_size = has_gaps ? peak.bytes : 0};
    r = r ?: build(contents, error, &then);
    buffer_done(&peak.dump);
    if (r < 0)
        return r;

    struct profile *profile = *out = then.profile;
    then.status.paused_ns = peak.paused_ns;
    describe(profile, &then.sums, &then.status);
    if (peak.missed_bytes > peak.bytes)
        profile_comment(profile,
                        "Warning: the heap was larger at another time, about %s; it had so many "
                        "stacks that a dump would have held the program up",
                        text_bytes(peak.missed_bytes, 0).text);
    profile->time_ns = peak.time_ns;
    comment_in_si(profile, "Peak size", peak.bytes);
    profile_comment(profile, "Peak time: %.1f s ago (Unix time %lld)",
                    (double)(clock_ns(CLOCK_REALTIME) - peak.time_ns) / NS_PER_S,
                    (long long)(peak.time_ns / NS_PER_S));
    return 0;
}

void heap_profile_add_stats(struct profile *profile) {
    struct heap_stats stats;
    if (host->heap_get_stats(&stats) < 0)
        return;
    comment_in_si(profile, "Allocated", stats.allocated);
    if (!stats.has_jemalloc)
        return;
    comment_in_si(profile, "In active pages", stats.active);
    comment_in_si(profile, "Allocated for allocator metadata", stats.metadata);
    comment_in_si(
        profile,
        "Maximum number of bytes in physically resident data pages mapped by the allocator",
        stats.resident);
    comment_in_si(profile, "Bytes unused, but retained by allocator", stats.retained);
}
