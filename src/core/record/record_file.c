#include "core/record/record_file.h"

#include <stdio.h>

#include "abi/host.h"
#include "core/procfs/proc.h"
#include "core/render/names.h"
#include "lib/profile/combine.h"
#include "lib/profile/strip.h"

int record_start(bool guarded, int64_t duration_ns, struct error *error, struct capture **out) {
    const struct settings *settings = host->settings;
    struct capture_options options = {
        .kind = settings->mode,
        .period = (int64_t)settings->interval * (settings->mode == CAPTURE_OBJECT ? 1 : NS_PER_US),
        .duration_ns = duration_ns,
        .guarded = guarded && settings->mode == CAPTURE_CPU,
        .ended_fd = -1,
    };
    return capture_start(&options, error, out);
}

int record_strip_allocator(struct profile **profile, struct error *error) {
    _cleanup_(strip_rules_freep) struct strip_rules *rules = NULL;
    return strip_rules_add(&rules, STRIP_LEAF, "^operator new(\\[\\])?(\\(|$)", error)
               ?: profile_strip(profile, rules, error);
}

int record_render(struct capture *capture, const struct format *format, const char *warning,
                  struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    int r = capture_profile(capture, &profile);
    if (r == 0 && warning)
        profile_comment(profile, "Warning: %s", warning);
    if (r == 0 && format->needs_names)
        r = names_resolve(profile, (struct symbol_scope){.perf_map_pid = getpid()}, error);
    if (r == 0 && host->settings->mode == CAPTURE_OBJECT)
        r = record_strip_allocator(&profile, error);
    return r ?: profile_status(profile) ?: format->write(profile, error, out);
}

void record_process_name(char name[64]) {
    struct proc_stat stat;
    bool known = proc_is_usable() && proc_read_stat(getpid(), 0, &stat) == 0;
    snprintf(name, 64, "%s", known ? stat.name : basename(host->executable));
}

int record_merge_process(struct profile *merged, const struct profile *profile, pid_t pid,
                         const char *name, struct error *error) {
    const struct merge_label labels[] = {{"pid", NULL, pid}, {"process", name}};
    return profile_merge(merged, profile, labels, ELEMENTSOF(labels), error);
}

int record_render_piece(struct capture *capture, struct error *error, struct buffer *out) {
    _cleanup_(profile_freep) struct profile *profile = NULL, *labelled = profile_new();
    char name[64];
    record_process_name(name);
    int r = labelled ? capture_profile(capture, &profile) : -ENOMEM;
    r = r ?: record_merge_process(labelled, profile, getpid(), name, error);
    return r ?: pprof_write(labelled, error, out);
}
