#include "core/record/record_file.h"

#include "abi/host.h"
#include "base/clock.h"
#include "core/procfs/own_name.h"
#include "core/render/names.h"
#include "core/render/render.h"
#include "core/sources/heap.h"
#include "lib/profile/combine.h"

static int start_capture(bool guarded, int64_t duration_ns, struct error *error,
                         struct capture **out) {
    const struct settings *settings = host->settings;
    struct capture_options options = {
        .kind = settings->mode,
        .period = (int64_t)settings->interval * (settings->mode == CAPTURE_OBJECT ? 1 : NS_PER_US),
        .duration_ns = duration_ns,
        .guarded = guarded && settings->mode == CAPTURE_CPU,
        .keeps_times = true,
        .ended_fd = -1,
    };
    return capture_start(&options, error, out);
}

int record_start(bool guarded, int64_t duration_ns, struct error *error, struct recording *out) {
    int r = mode_is_of_heap(host->settings->mode)
                ? heap_profile_check(error)
                : start_capture(guarded, duration_ns, error, &out->capture);
    out->is_running = r == 0;
    return r;
}

void record_end(struct recording *recording) {
    if (recording->capture)
        capture_end(recording->capture);
}

bool record_has_ended(const struct recording *recording) {
    return recording->capture && capture_has_ended(recording->capture);
}

void record_done(struct recording *recording) {
    if (recording->capture)
        capture_free(recording->capture);
    *recording = (struct recording){0};
}

static int take_profile(const struct recording *recording, const char *warning, struct error *error,
                        struct profile **out) {
    int r;
    if (recording->capture)
        r = capture_profile(recording->capture, out);
    else if (host->settings->mode == MODE_PEAK)
        r = heap_profile_peak(error, out);
    else
        r = heap_profile_now(error, out);
    if (r == 0 && warning)
        profile_comment(*out, "Warning: %s", warning);
    return r;
}

int record_render(const struct recording *recording, const struct format *format,
                  const char *warning, struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    struct rendering rendering = {.shape = &(struct shape){.format = format},
                                  .scope = {.perf_map_pid = getpid()},
                                  .of_allocations = mode_measures_memory(host->settings->mode)};
    return take_profile(recording, warning, error, &profile)
               ?: render_profile(&rendering, &profile, error, out);
}

int record_render_piece(const struct recording *recording, const char *warning, struct error *error,
                        struct buffer *out) {
    _cleanup_(profile_freep) struct profile *profile = NULL, *labelled = profile_new();
    if (!labelled)
        return -ENOMEM;
    char name[PROCESS_NAME_SIZE];
    proc_own_name(name);
    struct rendering unnamed = {.shape = &(struct shape){.no_symbolize = true}};
    return take_profile(recording, warning, error, &profile)
               ?: names_resolve_deleted(profile, error)
               ?: profile_merge_process(labelled, profile, getpid(), name, error)
               ?: render_piece(&unnamed, NULL, labelled, error, out);
}
