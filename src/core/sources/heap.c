#include "core/sources/heap.h"

#include "abi/host.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "core/collect/builder.h"
#include "lib/format/heap_dump.h"

struct heap_builder {
    struct builder builder;
    bool takes_totals; /* of the dump */
    int64_t live, cut;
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

    heap->live += values[HEAP_INUSE_SPACE];
    if (builder_add_stack(&heap->builder, frames, count, values))
        heap->cut += values[HEAP_INUSE_SPACE];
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
    if (anonymous > 2 * stats.resident + 16 * MIB)
        profile_comment(profile,
                        "Warning: about %zu MiB of the program's memory does not come from malloc, "
                        "and is not in this profile; see /memory",
                        (anonymous - stats.resident) / MIB);
}

static void describe(const struct heap_builder *heap, const struct heap_status *status) {
    struct profile *profile = heap->builder.profile;
    if (!status->from_start)
        profile_comment(
            profile, "Warning: sampling was activated %.0f s ago; earlier allocations are missing",
            (double)(clock_ns(CLOCK_REALTIME) - status->active_since_ns) / NS_PER_S);
    if (status->paused_ns > 0)
        profile_comment(profile,
                        "Warning: sampling was paused for %.1f s by guarded CPU captures; "
                        "allocations made meanwhile are missing (guard=0 avoids the pause)",
                        (double)status->paused_ns / NS_PER_S);
    if (heap->cut > 0)
        profile_comment(profile,
                        "%s: %lld of %lld live bytes have a stack that was too deep or could not "
                        "be followed; they are under " FRAME_CUT,
                        heap->cut * 100 >= heap->live ? "Warning" : "Cut stacks",
                        (long long)heap->cut, (long long)heap->live);
    if (status->totals_overflowed)
        profile_comment(profile,
                        "Warning: the table of stacks is full; for later ones, the %s "
                        "have only their innermost frames",
                        status->is_builtin ? "cumulative values" : "samples");
    if (profile->sample_count == 0)
        profile_comment(profile,
                        "Warning: no allocation was sampled; one is, about every %llu bytes "
                        "(PROFHTTP_HEAP_SAMPLE_BYTES)",
                        (unsigned long long)status->sample_bytes);
}

static int build(const struct buffer *dump, bool with_totals, struct error *error,
                 struct profile **out) {
    struct heap_status status;
    host->heap_get_status(&status);
    struct heap_builder heap = {.takes_totals = with_totals && !status.is_builtin};
    int r = builder_init(&heap.builder, true);
    if (r == 0) {
        uint64_t sample_bytes;
        heap_profile_init(heap.builder.profile, status.sample_bytes);
        heap.builder.profile->time_ns = clock_ns(CLOCK_REALTIME);
        r = heap_dump_scan(dump->data, dump->size, add_stack, &heap, error, &sample_bytes);
    }
    if (r == 0) {
        if (with_totals && status.is_builtin)
            add_totals(&heap);
        describe(&heap, &status);
        r = builder_finish(&heap.builder, out);
    }
    builder_done(&heap.builder);
    return r;
}

static int dump_now(struct error *error, struct buffer *dump) {
    int r = heap_profile_check(error);
    if (r < 0)
        return r;
    r = host->heap_dump(dump);
    return r < 0 ? error_set(error, -EIO, "jemalloc could not dump the heap: %s", errno_text(r))
                 : 0;
}

int heap_profile_now(struct error *error, struct profile **out) {
    _cleanup_(buffer_done) struct buffer dump = {0};
    int r = dump_now(error, &dump) ?: build(&dump, true, error, out);
    if (r == 0)
        warn_of_other_memory(*out);
    return r;
}

static void comment_in_si(struct profile *profile, const char *key, size_t bytes) {
    profile_comment(profile, "%s: %s", key, text_bytes(bytes, AMOUNT_SI).text);
}

int heap_profile_peak(struct error *error, struct profile **out) {
    struct heap_peak peak = {0};
    struct heap_stats stats = {0};
    int r = heap_profile_check(error) ?: host->heap_get_peak(&peak);
    host->heap_get_stats(&stats);
    if (r == 0 && stats.allocated - stats.own_allocated >= peak.bytes) {
        buffer_truncate(&peak.dump, 0);
        peak.bytes = stats.allocated - stats.own_allocated;
        peak.time_ns = clock_ns(CLOCK_REALTIME);
        r = dump_now(error, &peak.dump);
    }
    r = r ?: build(&peak.dump, false, error, out);
    buffer_done(&peak.dump);
    if (r < 0)
        return r;

    struct profile *profile = *out;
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
    comment_in_si(profile, "In active pages", stats.active);
    comment_in_si(profile, "Allocated for allocator metadata", stats.metadata);
    comment_in_si(
        profile,
        "Maximum number of bytes in physically resident data pages mapped by the allocator",
        stats.resident);
    comment_in_si(profile, "Bytes unused, but retained by allocator", stats.retained);
}
