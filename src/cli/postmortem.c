/* The postmortem command: what dead processes left in PROFHTTP_DUMP_DIR. */
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/time_text.h"
#include "cli/commands.h"
#include "cli/dead.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/report.h"
#include "lib/evidence/page.h"
#include "lib/evidence/profiles.h"

#define ROW_FORMAT "%7s  %-20s  %9s  %10s  %10s  %-34s  "
#define COMMAND_WIDTH 200

static const struct mode {
    const char *name, *title;
    enum history_part part; /* HISTORY_PART_COUNT for the live heap */
    bool of_allocations;
    bool is_expected; /* if it is missing, the page says why */
} modes[] = {
    {"heap", "The heap at the end", HISTORY_PART_COUNT, true, true},
    {"cpu", "CPU use before the end", HISTORY_CPU, false, true},
    {"allocs", "Allocations before the end", HISTORY_ALLOCS, true, false},
    {"wall", "Where threads were before the end", HISTORY_WALL, false, false},
};

static const struct mode *find_mode(const char *name) {
    for (size_t i = 0; i < ELEMENTSOF(modes); i++)
        if (streq(name, modes[i].name))
            return &modes[i];
    return NULL;
}

static struct amount size_or_dash(int64_t bytes) {
    return bytes < 0 ? (struct amount){"-"} : text_bytes(bytes, 0);
}

static struct amount duration_text(int64_t ns) {
    struct amount out;
    long long seconds = MAX(ns, 0) / NS_PER_S;
    snprintf(out.text, sizeof out.text, "%lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60,
             seconds % 60);
    return out;
}

static void append_row(const struct dead_process *dead, struct buffer *rows) {
    const struct evidence *evidence = &dead->evidence;
    struct history_point last = evidence_last_point(evidence);
    char pid[16], command[COMMAND_WIDTH];
    snprintf(pid, sizeof pid, "%d", evidence->process.pid);
    snprintf(command, sizeof command, "%s", buffer_text(&evidence->command));
    _cleanup_(buffer_done) struct buffer name = {0};
    text_append_plain(&name, basename(dead->path));
    buffer_printf(rows, ROW_FORMAT, pid, time_text(evidence_end_ns(evidence)).text,
                  duration_text(evidence->progress.time_ns - evidence->process.started_ns).text,
                  size_or_dash(last.resident_bytes).text, size_or_dash(last.heap_bytes).text,
                  buffer_text(&name));
    text_append_plain(rows, command);
    buffer_putc(rows, '\n');
    if (evidence->failed_ns != 0)
        report("Process %s could not write its evidence from %s on.", pid,
               time_text(evidence->failed_ns).text);
}

static int write_list(const struct dead_list *list) {
    _cleanup_(buffer_done) struct buffer rows = {0};
    buffer_printf(&rows, ROW_FORMAT "COMMAND\n", "PID", "EVIDENCE ENDS", "RAN", "RESIDENT", "HEAP",
                  "FILE");
    for (size_t i = 0; i < list->count; i++)
        append_row(&list->items[i], &rows);
    return rows.failed ? report_failure(NULL, NULL, -ENOMEM) : output_write_bytes(NULL, &rows);
}

static int make_profile(const struct evidence *evidence, const struct mode *mode,
                        const struct shape *shape, struct error *error, struct profile **out) {
    int r = mode->part == HISTORY_PART_COUNT
                ? evidence_heap_profile(evidence, error, out)
                : evidence_history_profile(evidence, mode->part, error, out);
    return r ?: input_shape_evidence(shape, mode->of_allocations, error, out);
}

static int write_profile(const struct dead_process *dead, const struct mode *mode,
                         const struct options *options) {
    _cleanup_(profile_freep) struct profile *profile = NULL;
    struct error error = {0};
    struct shape shape = options->shape;
    shape.format = options_format(options, ".txt");
    int status = output_check(options->output, shape.format);
    if (status != EXIT_SUCCESS)
        return status;
    int r = make_profile(&dead->evidence, mode, &shape, &error, &profile);
    return r < 0 ? report_failure(dead->path, &error, r)
                 : output_write(options->output, shape.format, profile);
}

static int write_page(const struct dead_process *dead, const struct options *options) {
    int status = output_check(options->output, options->shape.format);
    if (status != EXIT_SUCCESS)
        return status;
    struct page_section sections[ELEMENTSOF(modes)];
    size_t count = 0;
    for (const struct mode *mode = modes; mode < modes + ELEMENTSOF(modes); mode++) {
        struct page_section section = {mode->title};
        int r = make_profile(&dead->evidence, mode, &options->shape, &section.absence,
                             &section.profile);
        if (r < 0) {
            profile_free(TAKE_PTR(section.profile));
            if (!section.absence.message[0])
                error_format(&section.absence, "%s.", errno_text(r));
        }
        if (r != -ENODATA || mode->is_expected)
            sections[count++] = section;
    }

    _cleanup_(buffer_done) struct buffer page = {0};
    struct error error = {0};
    int r = evidence_page_write(&dead->evidence, sections, count, &error, &page);
    for (size_t i = 0; i < count; i++)
        profile_free(sections[i].profile);
    return r < 0 ? report_failure(NULL, &error, r) : output_write_bytes(options->output, &page);
}

int command_postmortem(const struct options *options) {
    const struct mode *mode = options->mode ? find_mode(options->mode) : NULL;
    const struct format *format = options->shape.format;
    bool wants_page = !mode && format && streq(format->name, "html");
    bool wants_list = !mode && !options->output && !options->has_shape_option;
    if (options->mode && !mode) {
        report("--mode takes cpu, heap, allocs or wall, not \"%s\".", options->mode);
        return EXIT_USAGE;
    }
    if (!mode && !wants_page && !wants_list) {
        report("Choose a profile with --mode cpu or --mode heap, or get all with -o FILE.html.");
        return EXIT_USAGE;
    }

    _cleanup_(dead_list_done) struct dead_list list = {0};
    int status = dead_list_load(options->operands[0], (pid_t)options->pid, &list);
    if (status != EXIT_SUCCESS)
        return status;
    if (list.count == 0) {
        dead_list_report_none(&list, options->operands[0], (pid_t)options->pid);
        return wants_list && options->pid == 0 && list.unread == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (wants_list)
        return write_list(&list);
    const struct dead_process *latest = &list.items[list.count - 1];
    if (list.count > 1)
        report("Reading the latest of %zu, %s. To choose another, give --pid or its file.",
               list.count, basename(latest->path));
    return mode ? write_profile(latest, mode, options) : write_page(latest, options);
}
