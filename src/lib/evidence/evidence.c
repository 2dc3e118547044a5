#include "lib/evidence/evidence.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/pages.h"
#include "base/sys.h"
#include "base/text.h"

#define MODULES_MAX 8192
#define REAL_TIME_MAX (INT64_C(1) << 62)

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

static int read_process(struct record record, struct evidence *evidence) {
    struct evidence_process process;
    if (!record_take(&record, &process, sizeof process) || !evidence_is_sane(process.started_ns))
        return -EINVAL;
    TERMINATE(process.boot_id);
    TERMINATE(process.host);
    evidence->process = process;

    _cleanup_(buffer_done) struct buffer line = {0};
    buffer_append(&line, record.content, record.size);
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] == '\0' || line.data[i] == '\n' || line.data[i] == '\t')
            line.data[i] = ' ';
    while (line.size > 0 && line.data[line.size - 1] == ' ')
        buffer_truncate(&line, line.size - 1);
    buffer_truncate(&evidence->command, 0);
    text_append_plain(&evidence->command, buffer_text(&line));
    return buffer_status(&line) ?: buffer_status(&evidence->command);
}

static bool take_module(struct record *record, struct module *module) {
    struct evidence_module entry;
    if (!record_take(record, &entry, sizeof entry))
        return false;
    const char *path = record_take_text(record);
    *module = (struct module){entry.start,  entry.limit, entry.offset,     entry.bias,
                              entry.header, path,        .tag = entry.tag, .loaded = entry.loaded};
    memcpy(module->build_id, entry.build_id, sizeof module->build_id - 1);
    /* A build id becomes part of a debug file's path. */
    return path && entry.start < entry.limit &&
           module->build_id[strspn(module->build_id, "0123456789abcdef")] == '\0';
}

static int read_objects(struct record record, struct evidence *evidence) {
    struct evidence_objects head;
    const char *executable =
        record_take(&record, &head, sizeof head) ? record_take_text(&record) : NULL;
    if (!executable)
        return -EINVAL;
    _cleanup_(freep) struct module *modules = NULL;
    size_t count = 0, capacity = 0;
    while (record.size > 0) {
        if (ARRAY_RESERVE(modules, capacity, count + 1) < 0)
            return -ENOMEM;
        if (count == MODULES_MAX || !take_module(&record, &modules[count++]))
            return -EINVAL;
    }
    free((void *)evidence->objects.entries);
    evidence->objects = (struct module_list){TAKE_PTR(modules),
                                             count,
                                             executable,
                                             head.vdso_header,
                                             {head.own_code_start, head.own_code_end}};
    return 0;
}

static bool point_is_sane(const struct history_point *point) {
    return evidence_is_sane(point->time_ns) && evidence_is_sane(point->resident_bytes) &&
           evidence_is_sane(point->heap_bytes) && evidence_is_sane(point->cpu_ns);
}

static bool progress_is_sane(const struct evidence_progress *progress) {
    for (size_t i = 0; i < HISTORY_PART_COUNT; i++)
        if (!evidence_is_sane(progress->held_since[i]) ||
            progress->held_since[i] > progress->time_ns)
            return false;
    return progress->time_ns > 0 && evidence_is_sane(progress->time_ns) &&
           progress->to_real_ns > -REAL_TIME_MAX && progress->to_real_ns < REAL_TIME_MAX &&
           progress->cpu_period_ns >= 0 && progress->cpu_period_ns <= NS_PER_S &&
           progress->heap_sample_bytes >= 0;
}

static int read_progress(struct record record, struct evidence *evidence) {
    struct evidence_progress progress;
    if (!record_take(&record, &progress, sizeof progress) || !progress_is_sane(&progress))
        return -EINVAL;
    evidence->progress = progress;
    for (struct history_point point; record_take(&record, &point, sizeof point);) {
        /* A record that was written anew repeats them. */
        if (!point_is_sane(&point) || point.time_ns <= evidence_last_point(evidence).time_ns)
            continue;
        if (ARRAY_RESERVE(evidence->points, evidence->point_capacity, evidence->point_count + 1) <
            0)
            return -ENOMEM;
        evidence->points[evidence->point_count++] = point;
    }
    return 0;
}

static int read_heap(struct record record, struct evidence *evidence) {
    struct evidence_heap heap;
    if (!record_take(&record, &heap, sizeof heap) || !evidence_is_sane(heap.time_ns) ||
        !evidence_is_sane(heap.bytes))
        return -EINVAL;
    evidence->heap = heap;
    evidence->heap_dump = record;
    return 0;
}

static int read_interpreter(struct record record, struct evidence *evidence) {
    struct evidence_interpreter piece;
    struct interpreter_table head;
    if (!record_take(&record, &piece, sizeof piece) || !record_take(&record, &head, sizeof head) ||
        head.word_count > INTERPRETER_TABLE_WORDS || piece.first_word > head.word_count ||
        record.size != (head.word_count - piece.first_word) * sizeof *head.words)
        return -EINVAL;
    if (!evidence->interpreter &&
        !(evidence->interpreter = pages_map_unlisted(INTERPRETER_TABLE_SIZE)))
        return -ENOMEM;
    memcpy(evidence->interpreter, &head, sizeof head);
    record_take(&record, evidence->interpreter->words + piece.first_word, record.size);
    return 0;
}

/* Types that are not known are skipped. Segments are read when a profile is made of them. */
static int read_record(struct record record, struct evidence *evidence) {
    static int (*const readers[])(struct record, struct evidence *) = {
        [EVIDENCE_PROCESS] = read_process,         [EVIDENCE_OBJECTS] = read_objects,
        [EVIDENCE_PROGRESS] = read_progress,       [EVIDENCE_HEAP] = read_heap,
        [EVIDENCE_INTERPRETER] = read_interpreter,
    };
    if (record.type == 0 || record.type >= ELEMENTSOF(readers))
        return 0;
    if (record.version != EVIDENCE_RECORD_VERSION)
        return -EINVAL;
    return readers[record.type] ? readers[record.type](record, evidence) : 0;
}

static int read_header(const char *data, size_t size, struct error *error,
                       struct evidence *evidence) {
    struct evidence_header header;
    if (size > 0 && memcmp(data, EVIDENCE_MAGIC, MIN(size, sizeof EVIDENCE_MAGIC)) != 0)
        return error_set(error, -EINVAL,
                         "It is not an evidence file from PROFHTTP_DUMP_DIR, or was changed when "
                         "it was copied.");
    if (size < sizeof header)
        return error_set(error, -EINVAL, "It is cut short within its header.");
    memcpy(&header, data, sizeof header);
    if (header.version != EVIDENCE_VERSION)
        return error_set(error, -EINVAL,
                         "It has version %u of the format, and this profhttp reads version %d.",
                         header.version, EVIDENCE_VERSION);
    evidence->left_cleanly = header.left.tv_sec != 0;
    if (header.failed.tv_sec > 0 && header.failed.tv_sec < REAL_TIME_MAX / NS_PER_S)
        evidence->failed_ns = header.failed.tv_sec * NS_PER_S;
    return 0;
}

int evidence_read(const char *data, size_t size, struct error *error, struct evidence *evidence) {
    int r = read_header(data, size, error, evidence);
    if (r < 0 || evidence->left_cleanly)
        return r;
    size_t start = sizeof(struct evidence_header);
    r = records_find(data + start, size - start, &evidence->records);
    for (size_t i = 0; r == 0 && i < evidence->records.count; i++) {
        r = read_record(evidence->records.items[i], evidence);
        if (r == -EINVAL) {
            evidence->unread_count++;
            r = 0;
        }
    }
    if (r < 0 || (evidence->process.pid > 0 && evidence->progress.time_ns > 0))
        return r;
    if (evidence->unread_count > 0)
        return error_set(error, -EINVAL, "Its records may be from a newer version of profhttp.");
    return error_set(error, -EINVAL, "It is cut short or damaged before its first whole records.");
}

void evidence_done(struct evidence *evidence) {
    buffer_done(&evidence->command);
    free(evidence->points);
    if (evidence->interpreter)
        munmap(evidence->interpreter, INTERPRETER_TABLE_SIZE);
    free((void *)evidence->objects.entries);
    free(evidence->records.items);
}

struct history_point evidence_last_point(const struct evidence *evidence) {
    if (evidence->point_count == 0)
        return (struct history_point){.resident_bytes = -1, .heap_bytes = -1};
    return evidence->points[evidence->point_count - 1];
}
