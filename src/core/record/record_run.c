#include "core/record/record_run.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "abi/host.h"
#include "base/clock.h"
#include "base/file.h"

#define PIECE_INTERVAL (200 * NS_PER_MS)
#define WORTH_A_WARNING (100 * NS_PER_MS)
#define UNFINISHED_WARNING                                                                         \
    "the process was killed or is still running, so this is its heap when it was last saved"

static bool writes_pieces(void) {
    return endswith(host->settings->output, "/");
}

static bool is_for_each_process(void) {
    return writes_pieces() || strstr(host->settings->output, "%p");
}

static int64_t children_cpu_ns(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}

/* A file covers one program in one process: not its children, and not what ran before an exec.
 * Describes the CPU time that is missing, and returns whether it is enough for a warning. */
static bool find_gap(const struct run_recording *recording, struct error *gap) {
    int64_t children_ns = is_for_each_process() ? 0 : children_cpu_ns();
    int64_t missing_ns = MAX(children_ns, recording->earlier_cpu_ns);
    error_format(
        gap, "%.1f s of CPU time used %s is not in this profile; profhttp run -o records it all",
        (double)missing_ns / NS_PER_S,
        missing_ns == children_ns ? "by children" : "before an exec");
    return missing_ns >= MAX(WORTH_A_WARNING, clock_ns(CLOCK_PROCESS_CPUTIME_ID) / 10);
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
    if (!output[0] || !(is_for_each_process() || host->founded_tree()))
        return;
    char name[PATH_MAX];
    if (file_is_descriptor(output, name))
        stat(name, &recording->descriptor);
    recording->earlier_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    struct error error = {0};
    int r = format_check_mode(format_by_path(output), host->settings->mode, &error)
                ?: record_start(false, NEVER, &error, &recording->current);
    if (r < 0)
        complain(recording, "record for", error_message(&error, r));
    random_bytes(&recording->unique, 6);
    recording->due = now_ns() + PIECE_INTERVAL;
}

static void append_path(const struct run_recording *recording, struct buffer *path) {
    for (const char *c = host->settings->output; *c; c++) {
        if (startswith(c, "%p")) {
            buffer_printf(path, "%d", getpid());
            c++;
        } else {
            buffer_putc(path, *c);
        }
    }
    if (writes_pieces())
        buffer_printf(path, "%d.%012" PRIx64 ".pb.gz", getpid(), recording->unique);
}

/* The program may have closed the descriptor, and used its number for a file of its own. */
static int check_descriptor(const struct run_recording *recording, struct error *error) {
    char name[PATH_MAX];
    struct stat now;
    if (!file_is_descriptor(host->settings->output, name) || stat(name, &now) < 0)
        return 0;
    if (now.st_dev != recording->descriptor.st_dev || now.st_ino != recording->descriptor.st_ino)
        return error_set(error, -EBADF, "the descriptor is no longer what it was at the start");
    return 0;
}

static void write_file(struct run_recording *recording, const char *warning) {
    _cleanup_(buffer_done) struct buffer path = {0}, bytes = {0};
    struct error error = {0};
    append_path(recording, &path);
    int r = buffer_status(&path) ?: check_descriptor(recording, &error);
    if (r == 0 && writes_pieces())
        r = record_render_piece(&recording->current, warning, &error, &bytes);
    else if (r == 0)
        r = record_render(&recording->current, format_by_path(path.data), warning, &error, &bytes);
    if (r == 0 && (r = file_write_atomic(path.data, 0644, bytes.data, bytes.size)) < 0)
        error_format(&error, "%s", file_error_text(r));
    if (r < 0) {
        error_format(&error, "%s: %s", buffer_text(&path), error_message(&error, r));
        complain(recording, "write", error.message);
    }
}

bool run_recording_needs_tending(const struct run_recording *recording) {
    return recording->current.is_running && writes_pieces();
}

int64_t run_recording_tend(struct run_recording *recording) {
    if (!run_recording_needs_tending(recording))
        return NEVER;
    int64_t now = now_ns();
    if (now >= recording->due) {
        int64_t cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        write_file(recording, mode_is_of_heap(host->settings->mode) ? UNFINISHED_WARNING : NULL);
        /* Writing may take a hundredth of a core, so a large profile is written less often. */
        cpu = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu;
        recording->due = now + MAX(PIECE_INTERVAL, 100 * cpu);
    }
    return recording->due;
}

/* The next program does not get this heap, which in a fork child is only a copy of the parent's. */
static void drop_heap_before_exec(const struct run_recording *recording) {
    _cleanup_(buffer_done) struct buffer path = {0};
    append_path(recording, &path);
    if (writes_pieces() && buffer_status(&path) == 0)
        unlink(buffer_text(&path));
}

void run_recording_finish(struct run_recording *recording, bool exiting) {
    if (!recording->current.is_running)
        return;
    bool is_of_heap = mode_is_of_heap(host->settings->mode);
    if (!exiting && is_of_heap) {
        drop_heap_before_exec(recording);
        /* Time for the exec to happen. If it fails, the piece comes back. */
        recording->due = now_ns() + 5 * PIECE_INTERVAL;
        return;
    }
    /* In a stream, the next program's profile would follow this one, and spoil both. */
    if (!exiting && file_is_stream(host->settings->output))
        return;
    if (exiting)
        record_end(&recording->current);
    struct error gap, line;
    bool has_gap = !writes_pieces() && !is_of_heap && find_gap(recording, &gap);
    write_file(recording, has_gap ? gap.message : NULL);
    if (exiting && has_gap) {
        error_format(&line, "profhttp: PROFHTTP_OUTPUT: %s", gap.message);
        host->log_line(LOG_INFO, line.message);
    }
    if (exiting)
        record_done(&recording->current);
}
