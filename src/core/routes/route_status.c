/* What this process says of itself. */
#include <inttypes.h>

#include "abi/host.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "core/collect/capture.h"
#include "core/procfs/own_name.h"
#include "core/procfs/proc.h"
#include "core/render/names.h"
#include "core/routes/handlers.h"
#include "core/sources/memory.h"

static double seconds(int64_t ns) {
    return (double)ns / NS_PER_S;
}

static void write_captures(struct json_writer *json, const struct captures_status *captures) {
    json_begin_array(json, "captures");
    for (size_t i = 0; i < captures->count; i++) {
        const struct capture_options *options = &captures->running[i].options;
        json_begin_object(json, NULL);
        json_write_text(json, "kind", capture_kind_name(options->kind));
        json_write_number_or_null(json, "hz", options->kind != CAPTURE_OBJECT,
                                  NS_PER_S / options->period);
        json_write_number_or_null(json, "seconds", options->duration_ns != NEVER,
                                  options->duration_ns / NS_PER_S);
        json_write_bool(json, "guarded", options->guarded);
        json_write_seconds(json, "elapsed_seconds", captures->running[i].elapsed_ns);
        json_end_object(json);
    }
    json_end_array(json);
}

static size_t program_thread_count(void) {
    size_t alive = 0;
    for (size_t slot = 0, count = host->thread_slots(); slot < count; slot++) {
        struct thread_info thread;
        host->thread_describe(slot, &thread);
        alive += thread.tid != 0;
    }
    return alive;
}

int route_status(struct request *request, struct response *response) {
    (void)request;
    struct captures_status captures;
    const struct heap_status *heap = &captures.heap;
    struct heap_stats stats = {0};
    struct proc_stat stat = {0};
    char name[PROCESS_NAME_SIZE];
    captures_get_status(&captures);
    proc_own_name(name);
    bool has_stats = host->heap_get_stats(&stats) == 0;
    bool has_stat = proc_is_usable() && proc_read_stat(getpid(), gettid(), &stat) == 0;

    struct json_writer json = {.out = &response->body};
    json_begin_object(&json, NULL);
    json_write_text(&json, "version", PROFHTTP_VERSION);
    json_write_number(&json, "pid", getpid());
    json_write_text(&json, "executable", host->executable);
    json_write_text(&json, "name", name);
    json_write_seconds(&json, "uptime_seconds", now_ns() - host->start_ns());
    json_write_seconds(&json, "cpu_seconds", clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    json_write_number_or_null(&json, "resident_bytes", has_stat, stat.resident_bytes);
    json_write_number(&json, "threads", program_thread_count());
    json_write_text(&json, "allocator", heap->allocator);
    json_write_text(&json, "heap_unavailable", heap->unavailable);
    json_write_number_or_null(&json, "heap_active_since", heap->active,
                              heap->active_since_ns / NS_PER_S);
    json_write_number_or_null(&json, "heap_sample_bytes", !heap->unavailable, heap->sample_bytes);
    json_write_number_or_null(&json, "heap_allocated_bytes", has_stats,
                              stats.allocated - stats.own_allocated);
    write_captures(&json, &captures);
    /* Naming keeps nothing between requests. */
    json_write_number(&json, "names_memory_bytes", 0);
    json_write_number_or_null(&json, "profiler_heap_bytes", stats.has_jemalloc,
                              stats.own_active + stats.own_dirty);
    json_write_bool(&json, "names_resolved", names_ever_resolved());
    struct history_status history;
    host->history_get_status(&history);
    json_write_seconds(&json, "history_seconds", history.unavailable ? 0 : history.window_ns);
    json_write_text(&json, "history_unavailable", history.unavailable);
    json_write_bool(&json, "cpu_enabled", host->settings->cpu_enabled);
    json_end_object(&json);
    return respond_json(response);
}

static void append_metric(struct buffer *out, const char *name, const char *help, double value) {
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n%s %.15g\n", name, help, name,
                  endswith(name, "_total") ? "counter" : "gauge", name, value);
}

static void append_jemalloc_metrics(struct buffer *out) {
    struct heap_stats stats;
    if (host->heap_get_stats(&stats) < 0 || !stats.has_jemalloc)
        return;
    heap_stats_take_python(&stats);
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
    struct sampler_status sampler;
    host->sampler_get_status(&sampler);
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
                  (double)sampler.refused_timers);
    append_metric(out, "profhttp_cpu_seconds_total", "CPU time of the profiler's own threads.",
                  seconds(host->own_cpu_ns()));
    append_metric(out, "profhttp_heap_sampling", "1 while allocations are being sampled.",
                  captures.heap.active && !captures.heap.suspended);
    return respond(response, "text/plain; version=0.0.4; charset=utf-8");
}

int route_memory(struct request *request, struct response *response) {
    (void)request;
    struct memory memory;
    int r = memory_measure(&response->error, &memory);
    if (r < 0)
        return r;
    struct json_writer json = {.out = &response->body};
    json_begin_object(&json, NULL);
    json_write_number(&json, "resident_bytes", memory.resident);
    json_begin_object(&json, "parts");
#define WRITE_PART(part) json_write_number(&json, #part, memory.part);
    MEMORY_PARTS(WRITE_PART)
#undef WRITE_PART
    json_end_object(&json);
    json_write_number_or_null(&json, "cgroup_limit_bytes", memory.cgroup_limit != 0,
                              memory.cgroup_limit);
    json_begin_array(&json, "notes");
    if (memory.note)
        json_write_text(&json, NULL, memory.note);
    if (memory.anonymous + memory.unexplained > MAX(16 * MIB, memory.resident / 10))
        json_write_text(&json, NULL,
                        "/profile/mmap shows which stacks mapped the anonymous memory that is not "
                        "in the heap profile.");
    json_end_array(&json);
    json_end_object(&json);
    return respond_json(response);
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
