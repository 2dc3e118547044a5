#include "core/record/record_signal.h"

#include <inttypes.h>
#include <stdio.h>

#include "abi/host.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json_writer.h"

static void log_event(const char *event, const char *message, const char *filename) {
    const struct settings *settings = host->settings;
    _cleanup_(buffer_done) struct buffer line = {0};
    struct json_writer json = {.out = &line};
    json_begin_object(&json, NULL);
    json_write_text(&json, "event", event);
    json_write_text(&json, "message", message);
    json_write_number(&json, "pid", getpid());
    json_write_text(&json, "profile_mode", mode_name(settings->mode));
    json_write_number(&json, "profile_interval", settings->interval);
    json_write_number(&json, "profile_timeout_s", settings->timeout_s);
    if (filename)
        json_write_text(&json, "profile_filename", filename);
    json_end_object(&json);
    if (buffer_status(&line) == 0)
        host->log_line(streq(event, "failed") ? LOG_ERROR : LOG_INFO, line.data);
}

static void drop_oldest(struct signal_recording *recording) {
    buffer_done(&recording->unwritten[0]);
    recording->unwritten_count--;
    memmove(recording->unwritten, recording->unwritten + 1,
            recording->unwritten_count * sizeof *recording->unwritten);
}

static void write_files(struct signal_recording *recording) {
    while (recording->unwritten_count > 0) {
        const struct buffer *bytes = &recording->unwritten[0];
        const char *folder = host->settings->file_prefix;
        char path[PATH_MAX + 64];
        uint64_t random = 0;
        random_bytes(&random, 6);
        snprintf(path, sizeof path, "%s%sprofhttp.%d.%012" PRIx64 ".profile", folder,
                 endswith(folder, "/") ? "" : "/", getpid(), random);

        int r = file_write_atomic(path, 0600, bytes->data, bytes->size);
        if (r < 0) {
            struct error error;
            error_format(&error,
                         "profhttp: cannot write the profile: %s; it is kept for the next signal "
                         "(PROFHTTP_FILE_PREFIX names the folder)",
                         errno_text(r));
            log_event("failed", error.message, path);
            return;
        }
        log_event("stopping", "profhttp: the capture is stopped and written", path);
        drop_oldest(recording);
    }
}

static void stop(struct signal_recording *recording) {
    _cleanup_(buffer_done) struct buffer bytes = {0};
    struct error error = {0};
    const struct format *format;
    record_end(&recording->current);
    const char *format_name = host->settings->raw ? "pprof" : "top";
    int r = format_by_name(format_name, &error, &format)
                ?: record_render(&recording->current, format, NULL, &error, &bytes);
    record_done(&recording->current);
    if (r < 0) {
        log_event("failed", error_message(&error, r), NULL);
        return;
    }
    if (recording->unwritten_count == UNWRITTEN_MAX) {
        log_event("failed", "profhttp: dropping the oldest profile that could not be written",
                  NULL);
        drop_oldest(recording);
    }
    recording->unwritten[recording->unwritten_count++] = bytes;
    bytes = (struct buffer){0};
}

void signal_recording_finish(struct signal_recording *recording) {
    if (recording->current.is_running)
        stop(recording);
    write_files(recording);
}

void signal_recording_toggle(struct signal_recording *recording) {
    bool was_running = recording->current.is_running;
    signal_recording_finish(recording);
    if (was_running)
        return;

    struct error error = {0};
    int64_t duration = (int64_t)host->settings->timeout_s * NS_PER_S;
    int r = record_start(true, duration, &error, &recording->current);
    recording->deadline = now_ns() + duration;
    if (r < 0)
        log_event("failed", error_message(&error, r), NULL);
    else
        log_event("starting", "profhttp: a capture is running; send the signal again to stop it",
                  NULL);
}

int64_t signal_recording_tend(struct signal_recording *recording) {
    if (recording->current.is_running &&
        (now_ns() >= recording->deadline || record_has_ended(&recording->current)))
        signal_recording_finish(recording);
    if (!recording->current.is_running)
        return NEVER;
    /* Nothing wakes us when a request forces the capture to end, so look twice a second. */
    return MIN(recording->deadline, now_ns() + NS_PER_S / 2);
}
