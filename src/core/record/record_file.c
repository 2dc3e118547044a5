#include "core/record/record_file.h"

#include "abi/host.h"
#include "base/clock.h"
#include "core/procfs/own_name.h"
#include "core/render/render.h"
#include "lib/profile/combine.h"

int record_start(bool guarded, int64_t duration_ns, struct error *error, struct capture **out) {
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

int record_render(struct capture *capture, const struct format *format, const char *warning,
                  struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    int r = capture_profile(capture, &profile);
    if (r < 0)
        return r;
    if (warning)
        profile_comment(profile, "Warning: %s", warning);
    struct rendering rendering = {.shape = &(struct shape){.format = format},
                                  .scope = {.perf_map_pid = getpid()},
                                  .of_allocations = host->settings->mode == CAPTURE_OBJECT};
    return render_profile(&rendering, &profile, error, out);
}

int record_render_piece(struct capture *capture, struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *profile = NULL, *labelled = profile_new();
    if (!labelled)
        return -ENOMEM;
    char name[PROCESS_NAME_SIZE];
    proc_own_name(name);
    struct rendering unnamed = {.shape = &(struct shape){.no_symbolize = true}};
    return capture_profile(capture, &profile)
               ?: profile_merge_process(labelled, profile, getpid(), name, error)
               ?: render_piece(&unnamed, NULL, labelled, error, out);
}
