/* CPU and wall captures that last as long as their request. */
#include <sys/eventfd.h>

#include "base/clock.h"
#include "core/request/json_body.h"
#include "core/routes/busiest.h"
#include "core/routes/deliver.h"
#include "core/routes/from_history.h"
#include "core/routes/handlers.h"
#include "core/routes/sampling.h"
#include "core/sources/start_up.h"

int collect_for_seconds(struct request *request, const void *sampling, struct error *error,
                        struct profile **out) {
    _cleanup_(closep) int ended = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    _cleanup_(capture_freep) struct capture *capture = NULL;
    _cleanup_(busiest_done) struct busiest busiest = {0};
    struct capture_options options = sampling_options(sampling);
    options.duration_ns = MAX(options.duration_ns - request->late_ns, 0);
    options.ended_fd = ended;
    options.keeps_times = request->needs_times;
    if (ended < 0)
        return -errno;

    bool advises = options.kind == CAPTURE_CPU && !request->forwarded;
    int64_t start_up_ns = options.kind == CAPTURE_CPU ? start_up_cpu_ns(request->late_ns) : 0;
    int r = advises ? busiest_init(&busiest) : 0;
    r = r ?: capture_start(&options, error, &capture) ?: request_wait(request, NEVER, ended);
    if (r < 0)
        return r;
    capture_end(capture);
    r = capture_profile(capture, out) ?: start_up_add(*out, start_up_ns);
    if (r == 0 && advises)
        busiest_advise(&busiest, *out);
    return r;
}

static int deliver_capture(struct request *request, const struct sampling *sampling,
                           const char *format_name, struct response *response) {
    struct delivery delivery = {collect_for_seconds, sampling, capture_kind_name(sampling->kind),
                                .format_name = format_name};
    return deliver(request, &delivery, response);
}

static int by_query(struct request *request, struct sampling sampling, const char *format_name,
                    struct response *response) {
    const struct params *params = &request->params;
    struct error *error = &response->error;
    if (asks_for_history(params)) {
        struct delivery delivery = {.stem = capture_kind_name(sampling.kind),
                                    .format_name = format_name};
        return deliver_history(request, sampling.kind == CAPTURE_CPU ? HISTORY_CPU : HISTORY_WALL,
                               delivery, response);
    }
    return params_get_number(params, "seconds", 1, SECONDS_MAX, error, &sampling.seconds)
               ?: params_get_switch(params, "force", error, &sampling.force)
               ?: sampling_read(params, error, &sampling)
               ?: deliver_capture(request, &sampling, format_name, response);
}

int route_profile_cpu(struct request *request, struct response *response) {
    struct sampling sampling = {CAPTURE_CPU, 5, 99, .guarded = true};
    return params_get_switch(&request->params, "guard", &response->error, &sampling.guarded)
               ?: by_query(request, sampling, NULL, response);
}

int route_profile_wall(struct request *request, struct response *response) {
    return by_query(request, (struct sampling){CAPTURE_WALL, 5, 99}, NULL, response);
}

int route_go_profile(struct request *request, struct response *response) {
    return by_query(request, (struct sampling){CAPTURE_CPU, 30, 99}, NULL, response);
}

int route_legacy_profile(struct request *request, struct response *response) {
    struct sampling sampling = {CAPTURE_CPU, 30, 100, .guarded = true};
    return by_query(request, sampling, "legacy", response);
}

int route_cpu(struct request *request, struct response *response) {
    _cleanup_(json_decrefp) json_t *body = NULL;
    struct error *error = &response->error;
    struct sampling sampling = {CAPTURE_CPU, .guarded = true};
    int r = json_body_parse(request, error, &body)
                ?: json_body_number(body, "seconds", SECONDS_MAX, error, &sampling.seconds)
                ?: json_body_number(body, "hz", HZ_MAX, error, &sampling.hz)
                ?: json_body_switch(body, "merge_threads", error, &sampling.merge_threads);
    return r < 0 ? r : deliver_capture(request, &sampling, NULL, response);
}

int route_time_flame_graph(struct request *request, struct response *response) {
    const struct params *params = &request->params;
    struct error *error = &response->error;
    struct sampling sampling = {CAPTURE_CPU, .guarded = true};
    int r = params_get_number(params, "time_secs", 1, SECONDS_MAX, error, &sampling.seconds)
                ?: sampling_read(params, error, &sampling)
                ?: params_get_switch(params, "guard", error, &sampling.guarded);
    if (r == 0 && (sampling.seconds == 0 || sampling.hz == 0))
        r = error_set(error, -EINVAL, "time_fg needs the field %s",
                      sampling.seconds == 0 ? "time_secs" : "hz");
    return r ?: deliver_capture(request, &sampling, "html", response);
}
