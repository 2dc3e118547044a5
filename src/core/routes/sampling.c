#include "core/routes/sampling.h"

#include "base/clock.h"

int sampling_read(const struct params *params, struct error *error, struct sampling *sampling) {
    const char *threads = params_get(params, "threads");
    if (threads && threads[0]) {
        if (!streq(threads, "merge"))
            return error_set(error, -EINVAL, "threads takes merge, not \"%.64s\"", threads);
        sampling->merge_threads = true;
    }
    return params_get_number(params, "frequency", 1, HZ_MAX, error, &sampling->hz)
               ?: params_get_number(params, "hz", 1, HZ_MAX, error, &sampling->hz);
}

struct capture_options sampling_options(const struct sampling *sampling) {
    return (struct capture_options){.kind = sampling->kind,
                                    .period = NS_PER_S / (int64_t)sampling->hz,
                                    .duration_ns = (int64_t)sampling->seconds * NS_PER_S,
                                    .guarded = sampling->guarded,
                                    .force = sampling->force,
                                    .merge_threads = sampling->merge_threads,
                                    .ended_fd = -1,
                                    .blame = sampling->blame};
}
