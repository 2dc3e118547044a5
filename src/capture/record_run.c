#include "capture/record_run.h"

#include <inttypes.h>

#include "base/file.h"
#include "capture/record_file.h"
#include "host/host.h"

#define PIECE_INTERVAL (200 * NS_PER_MS)

static bool writes_pieces(void) {
    return endswith(host->settings->output, "/");
}

static void complain(struct run_recording *recording, const char *what, const char *why) {
    struct error line;
    error_format(&line, "profhttp: cannot %s PROFHTTP_OUTPUT: %s", what, why);
    if (!recording->has_complained)
        host->log_line(LOG_ERROR, line.message);
    recording->has_complained = true;
}

void run_recording_start(struct run_recording *recording) {
    const char *output = host->settings->output;
    /* Without %p, every process of the tree would write the same file. */
    if (!output[0] ||
        !(writes_pieces() || strstr(output, "%p") || host->tree->founder_pid == (uint64_t)getpid()))
        return;
    struct error error = {0};
    int r = record_start(false, NEVER, &error, &recording->capture);
    if (r < 0)
        complain(recording, "record for", error_message(&error, r));
    random_bytes(&recording->unique, 6);
    recording->due = now_ns() + PIECE_INTERVAL;
}

static void append_path(const struct run_recording *recording, struct buffer *path) {
    for (const char *c = host->settings->output; *c; c++) {
        if (startswith(c, "%p"))
            buffer_printf(path, "%d", getpid()), c++;
        else
            buffer_putc(path, *c);
    }
    if (writes_pieces())
        buffer_printf(path, "%d.%012" PRIx64 ".pb.gz", getpid(), recording->unique);
}

static void write_file(struct run_recording *recording) {
    _cleanup_(buffer_done) struct buffer path = {0}, bytes = {0};
    struct error error = {0};
    append_path(recording, &path);
    int r = buffer_status(&path);
    if (r == 0 && writes_pieces())
        r = record_render_piece(recording->capture, &error, &bytes);
    else if (r == 0)
        r = record_render(recording->capture, format_by_path(path.data), &error, &bytes);
    r = r ?: file_write_atomic(path.data, 0644, bytes.data, bytes.size);
    if (r < 0) {
        error_format(&error, "%s: %s", buffer_text(&path), error_message(&error, r));
        complain(recording, "write", error.message);
    }
}

int64_t run_recording_tend(struct run_recording *recording) {
    if (!recording->capture || !writes_pieces())
        return NEVER;
    int64_t now = now_ns();
    if (now >= recording->due) {
        int64_t cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        write_file(recording);
        /* At most a hundredth of a core, however large it grows. */
        cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu;
        recording->due = now + MAX(PIECE_INTERVAL, 100 * cpu);
    }
    return recording->due;
}

void run_recording_finish(struct run_recording *recording, bool exiting) {
    if (!recording->capture)
        return;
    if (exiting)
        capture_end(recording->capture);
    write_file(recording);
    if (exiting)
        capture_free(TAKE_PTR(recording->capture));
}
