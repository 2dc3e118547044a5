/* /profiler/start and /profiler/stop: a capture that outlives its request. */
#include <stdio.h>

#include "abi/host.h"
#include "base/file.h"
#include "base/lock.h"
#include "core/routes/deliver.h"
#include "core/routes/handlers.h"
#include "core/routes/sampling.h"

#define FILE_NAME "perftools.out"

static struct lock lock;
static struct capture *started;

void route_profiler_init(void) {
    lock = (struct lock){0};
    started = NULL;
}

int route_profiler_start(struct request *request, struct response *response) {
    struct sampling sampling = {CAPTURE_CPU, SECONDS_MAX, 100, .guarded = true};
    int r = sampling_read(&request->params, &response->error, &sampling);
    buffer_puts(&response->body, "Profiler started.\n");
    r = r ?: respond(response, TYPE_TEXT);
    if (r < 0)
        return r;

    HOLD(&lock);
    if (started && !capture_has_ended(started))
        return error_set(&response->error, -EINVAL, "Profiler already started.");
    struct capture_options options = sampling_options(&sampling);
    struct capture *capture;
    r = capture_start(&options, &response->error, &capture);
    if (r < 0)
        return r;
    capture_freep(&started);
    started = capture;
    return 0;
}

static void leave_in_working_folder(const struct profile *profile) {
    _cleanup_(buffer_done) struct buffer bytes = {0};
    const struct format *legacy;
    char path[64] = FILE_NAME;
    if (!host->founded_tree())
        snprintf(path, sizeof path, FILE_NAME ".%d", getpid());
    int r = format_by_name("legacy", NULL, &legacy) ?: legacy->write(profile, NULL, &bytes);
    r = r ?: file_write_atomic(path, 0644, bytes.data, bytes.size);
    if (r == 0)
        return;
    /* The client still gets the profile. */
    struct error line;
    error_format(&line, "profhttp: /profiler/stop cannot save %s in the working directory: %s",
                 path, file_error_text(r));
    host->log_line(LOG_ERROR, line.message);
}

static int collect(struct request *request, const void *unused, struct error *error,
                   struct profile **out) {
    (void)request, (void)unused;
    HOLD(&lock);
    if (!started)
        return error_set(error, -EINVAL, "Profiler not running.");
    capture_end(started);
    int r = capture_profile(started, out);
    if (r < 0)
        return r;
    capture_free(TAKE_PTR(started));
    leave_in_working_folder(*out);
    return 0;
}

int route_profiler_stop(struct request *request, struct response *response) {
    struct delivery delivery = {collect, NULL, "cpu", FILE_NAME, "legacy"};
    return deliver(request, &delivery, response);
}
