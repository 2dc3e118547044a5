/* What this process says of itself. */
#include <inttypes.h>

#include "abi/host.h"
#include "base/text.h"
#include "core/collect/capture.h"
#include "core/procfs/proc.h"
#include "core/record/record_file.h"
#include "core/render/names.h"
#include "core/routes/routes.h"
#include "core/sources/memory.h"

static double seconds(int64_t ns) {
    return (double)ns / NS_PER_S;
}

static void append_text(struct buffer *out, const char *key, const char *text) {
    buffer_printf(out, "\"%s\":", key);
    if (text)
        text_append_json(out, text);
    buffer_puts(out, text ? "," : "null,");
}

static void append_number(struct buffer *out, const char *key, bool known, uint64_t number) {
    buffer_printf(out, known ? "\"%s\":%" PRIu64 "," : "\"%s\":null,", key, number);
}

static void append_captures(const struct captures_status *captures, struct buffer *out) {
    buffer_puts(out, "\"captures\":[");
    for (size_t i = 0; i < captures->count; i++) {
        const struct capture_options *options = &captures->running[i].options;
        buffer_puts(out, i > 0 ? ",{" : "{");
        append_text(out, "kind", capture_kind_name(options->kind));
        append_number(out, "hz", options->kind != CAPTURE_OBJECT, NS_PER_S / options->period);
        append_number(out, "seconds", options->duration_ns != NEVER,
                      options->duration_ns / NS_PER_S);
        buffer_printf(out, "\"guarded\":%s,\"elapsed_seconds\":%.3f}", json_word(options->guarded),
                      seconds(captures->running[i].elapsed_ns));
    }
    buffer_puts(out, "],");
}

static size_t program_thread_count(void) {
    struct thread *threads;
    size_t alive = 0;
    for (size_t i = 0, count = host->threads_all(&threads); i < count; i++)
        alive += threads[i].tid != 0;
    return alive;
}

int route_status(struct request *request, struct response *response) {
    (void)request;
    struct buffer *out = &response->body;
    struct captures_status captures;
    const struct heap_status *heap = &captures.heap;
    struct heap_stats stats;
    struct proc_stat stat;
    char name[64];
    captures_get_status(&captures);
    record_process_name(name);
    bool has_stats = host->heap_get_stats(&stats) == 0;
    bool has_stat = proc_is_usable() && proc_read_stat(getpid(), gettid(), &stat) == 0;

    buffer_printf(out, "{\"version\":\"" PROFHTTP_VERSION "\",\"pid\":%d,", getpid());
    append_text(out, "executable", host->executable);
    append_text(out, "name", name);
    buffer_printf(out, "\"uptime_seconds\":%.3f,\"cpu_seconds\":%.3f,",
                  seconds(now_ns() - *host->start_ns), seconds(clock_ns(CLOCK_PROCESS_CPUTIME_ID)));
    append_number(out, "resident_bytes", has_stat, has_stat ? stat.resident_bytes : 0);
    append_number(out, "threads", true, program_thread_count());
    append_text(out, "allocator", heap->allocator);
    append_text(out, "heap_unavailable", heap->unavailable);
    append_number(out, "heap_active_since", heap->active, heap->active_since_ns / NS_PER_S);
    append_number(out, "heap_sample_bytes", !heap->unavailable, heap->sample_bytes);
    append_number(out, "heap_allocated_bytes", has_stats, stats.allocated - stats.own_allocated);
    append_captures(&captures, out);
    /* Naming keeps nothing between requests. */
    bool resolved = names_ever_resolved();
    append_number(out, "names_memory_bytes", true, 0);
    append_number(out, "profiler_heap_bytes", has_stats, stats.own_active + stats.own_dirty);
    buffer_printf(out, "\"names_resolved\":%s,\"cpu_enabled\":%s}\n", json_word(resolved),
                  json_word(host->settings->cpu_enabled));
    return respond(response, TYPE_JSON);
}

static void append_metric(struct buffer *out, const char *name, const char *help, double value) {
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n%s %.15g\n", name, help, name,
                  endswith(name, "_total") ? "counter" : "gauge", name, value);
}

static void append_jemalloc_metrics(struct buffer *out) {
    struct heap_stats stats;
    if (host->heap_get_stats(&stats) < 0)
        return;
    append_metric(out, "jemalloc_active", "Bytes in active pages.", (double)stats.active);
    append_metric(out, "jemalloc_allocated", "Bytes allocated.", (double)stats.allocated);
    append_metric(out, "jemalloc_metadata", "Bytes of allocator metadata.", (double)stats.metadata);
    append_metric(out, "jemalloc_resident", "Bytes in resident pages of the allocator, at most.",
                  (double)stats.resident);
    append_metric(out, "jemalloc_retained", "Bytes of address space that are kept but unused.",
                  (double)stats.retained);
    append_metric(out, "profhttp_heap_bytes", "Bytes of the heap that the profiler holds.",
                  (double)(stats.own_active + stats.own_dirty));
}

int route_metrics(struct request *request, struct response *response) {
    (void)request;
    struct buffer *out = &response->body;
    struct captures_status captures;
    int cause;
    captures_get_status(&captures);
    append_jemalloc_metrics(out);
    append_metric(out, "profhttp_captures_running", "Captures that run now.",
                  (double)captures.count);
    append_metric(out, "profhttp_captures_total", "Captures started.", (double)captures.started);
    append_metric(out, "profhttp_samples_total", "Stacks collected.", (double)captures.samples);
    append_metric(out, "profhttp_cut_samples_total", "Stacks that did not reach an entry point.",
                  (double)captures.cut_samples);
    append_metric(out, "profhttp_lost_seconds_total", "CPU time whose samples were dropped.",
                  seconds(captures.lost_ns));
    append_metric(out, "profhttp_refused_timers_total", "Times that a thread got no timer.",
                  (double)host->timers_refused(&cause));
    append_metric(out, "profhttp_cpu_seconds_total", "CPU time of the profiler's own threads.",
                  seconds(host->own_cpu_ns()));
    append_metric(out, "profhttp_heap_sampling", "1 while allocations are being sampled.",
                  captures.heap.active && !captures.heap.suspended);
    return respond(response, "text/plain; version=0.0.4; charset=utf-8");
}

int route_memory(struct request *request, struct response *response) {
    (void)request;
    struct buffer *out = &response->body;
    struct memory memory;
    int r = memory_measure(&response->error, &memory);
    if (r < 0)
        return r;
    buffer_printf(out, "{\"resident_bytes\":%zu,\"parts\":{", memory.resident);
#define APPEND(part) append_number(out, #part, true, memory.part);
    MEMORY_PARTS(APPEND)
#undef APPEND
    buffer_truncate(out, out->size - 1);
    buffer_puts(out, "},");
    append_number(out, "cgroup_limit_bytes", memory.cgroup_limit != 0, memory.cgroup_limit);
    buffer_puts(out, "\"notes\":[");
    if (memory.note)
        text_append_json(out, memory.note);
    buffer_puts(out, "]}\n");
    return respond(response, TYPE_JSON);
}

int route_cmdline(struct request *request, struct response *response) {
    (void)request;
    struct buffer *out = &response->body;
    int r = proc_read_cmdline(getpid(), out);
    /* As Go's: NULs between the arguments, none after. */
    while (out->size > 0 && out->data[out->size - 1] == '\0')
        buffer_truncate(out, out->size - 1);
    return r ?: respond(response, TYPE_TEXT);
}
