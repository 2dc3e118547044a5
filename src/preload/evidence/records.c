#include "preload/evidence/records.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/tasks.h"
#include "preload/evidence/file.h"
#include "preload/heap/control.h"
#include "preload/history/segments.h"
#include "preload/interpreter/table.h"
#include "preload/runtime/gate.h"
#include "preload/runtime/loader_locks.h"
#include "preload/runtime/process.h"
#include "preload/sampler/interpreters.h"
#include "preload/unwind/modules.h"

#define COMMAND_SIZE_MAX (4 * KIB)
#define HEAP_DUMP_MAX (32 * MIB)

/* What the file has. */
static struct {
    uint64_t process_hash, objects_hash;
    uint64_t interpreter_words;
    struct saved_segment {
        uint64_t serial;
        uint32_t blocks_end, event_count;
    } segments[HISTORY_SEGMENTS_MAX];
} saved;

#define RECORD(name, type)                                                                         \
    _cleanup_(buffer_done) struct buffer name = {0};                                               \
    evidence_record_begin(&(name), type)

void records_forget(void) {
    memset(&saved, 0, sizeof saved);
}

/* Programs change it to say what a process is for, as nginx does for its workers. */
static size_t read_command_line(char text[COMMAND_SIZE_MAX]) {
    _cleanup_(closep) int fd = open("/proc/thread-self/cmdline", O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, COMMAND_SIZE_MAX);
    return MAX(size, 0);
}

int records_save_process(int64_t started_ns) {
    /* These keep their values for when /proc is out of reach. */
    static struct evidence_process identity;
    static char command[COMMAND_SIZE_MAX] _bulky_;
    static size_t command_size;

    command_size = read_command_line(command) ?: command_size;
    uint64_t hash = hash_bytes(0, command, command_size);
    if (hash == saved.process_hash)
        return 0;
    identity.pid = process.pid;
    identity.parent = getppid();
    identity.started_ns = started_ns;
    if (!identity.boot_id[0])
        proc_read_small("/proc/sys/kernel/random/boot_id", identity.boot_id,
                        sizeof identity.boot_id);
    identity.boot_id[strcspn(identity.boot_id, "\n")] = '\0';
    struct utsname system;
    if (uname(&system) == 0)
        snprintf(identity.host, sizeof identity.host, "%s", system.nodename);

    RECORD(record, EVIDENCE_PROCESS);
    buffer_append(&record, &identity, sizeof identity);
    buffer_append(&record, command, command_size);
    int r = evidence_file_append(&record);
    if (r == 0)
        saved.process_hash = hash;
    return r;
}

static void append_path(struct buffer *record, const char *path) {
    char absolute[PATH_MAX];
    if (path[0] != '/' && strchr(path, '/') && realpath(path, absolute))
        path = absolute;
    buffer_append(record, path, strlen(path) + 1);
}

static void append_module(struct buffer *record, const struct module *module) {
    struct evidence_module entry = {module->start,  module->limit, module->offset, module->bias,
                                    module->header, module->tag,   module->loaded};
    memcpy(entry.build_id, module->build_id, sizeof module->build_id);
    buffer_append(record, &entry, sizeof entry);
    append_path(record, module->path);
}

/* The program may hold the loader's list for ever. The modules as we last saw them must do then. */
static size_t list_modules(const struct module **out) {
    static const struct module *modules;
    static size_t count;
    gate_enter();
    if (loader_list_try()) {
        count = modules_update(&modules);
        loader_list_release();
    }
    gate_leave();
    *out = modules;
    return count;
}

int records_save_objects(void) {
    const struct module *modules;
    size_t count = list_modules(&modules);
    /* The list only grows, and all else that changes in it is what is loaded. */
    uint64_t hash = hash_mix(0, count);
    for (size_t i = 0; i < count; i++)
        hash = hash_mix(hash, modules[i].loaded);
    if (hash == saved.objects_hash)
        return 0;

    RECORD(record, EVIDENCE_OBJECTS);
    struct evidence_objects objects = {getauxval(AT_SYSINFO_EHDR), OWN_CODE_START, OWN_CODE_END};
    buffer_append(&record, &objects, sizeof objects);
    append_path(&record, process_executable());
    for (size_t i = 0; i < count; i++)
        append_module(&record, &modules[i]);
    int r = evidence_file_append(&record);
    if (r == 0)
        saved.objects_hash = hash;
    return r;
}

int records_save_interpreter(void) {
    const struct interpreter_table *table = interpreter_get_table();
    uint64_t count = table ? table_whole_words() : 0;
    if (count <= saved.interpreter_words)
        return 0;
    struct evidence_interpreter piece = {saved.interpreter_words};
    struct interpreter_table head = {count, table->code_frame};
    memcpy(head.language, table->language, sizeof head.language);
    memcpy(head.remark, table->remark, sizeof head.remark);

    RECORD(record, EVIDENCE_INTERPRETER);
    buffer_append(&record, &piece, sizeof piece);
    buffer_append(&record, &head, sizeof head);
    buffer_append(&record, table->words + piece.first_word,
                  (count - piece.first_word) * sizeof *table->words);
    int r = evidence_file_append(&record);
    if (r == 0)
        saved.interpreter_words = count;
    return r;
}

int records_save_progress(const struct history_status *status, const struct history_point *points,
                          size_t point_count) {
    struct heap_status heap;
    heap_get_status(&heap);
    int64_t now = clock_ns(HISTORY_CLOCK);
    struct evidence_progress progress = {now, clock_ns(CLOCK_REALTIME) - now, status->cpu_period_ns,
                                         (int64_t)heap.sample_bytes};
    for (size_t i = 0; i < HISTORY_PART_COUNT; i++)
        progress.held_since[i] = status->parts[i].unavailable ? -1 : status->parts[i].held_since;

    RECORD(record, EVIDENCE_PROGRESS);
    buffer_append(&record, &progress, sizeof progress);
    buffer_append(&record, points, point_count * sizeof *points);
    return evidence_file_append(&record);
}

static void copy_event(const struct history_event *event, char *to) {
    if (atomic_load_explicit(&event->time_ns, memory_order_acquire) != 0)
        memcpy(to, event, sizeof *event);
    else
        memset(to, 0, sizeof *event);
}

static int append_segment(const struct history_segment *segment, const struct saved_segment *from) {
    struct evidence_segment piece = {.serial = segment->serial,
                                     .part = segment->part,
                                     .blocks_start = segment->blocks_start,
                                     .first_word = from->blocks_end,
                                     .word_count = segment->blocks_end - from->blocks_end,
                                     .first_event = from->event_count,
                                     .event_count = segment->event_count - from->event_count};
    size_t words_size = piece.word_count * sizeof(uint64_t);
    size_t size = words_size + piece.event_count * sizeof(struct history_event);
    if (size == 0)
        return 0;
    RECORD(record, EVIDENCE_SEGMENT);
    buffer_append(&record, &piece, sizeof piece);
    char *content = buffer_reserve(&record, size);
    if (!content)
        return -ENOMEM;
    /* The events are copied first: once one is whole, so are its blocks. */
    for (size_t i = 0; i < piece.event_count; i++)
        copy_event(history_event_at(segment->words, piece.first_event + i),
                   content + words_size + i * sizeof(struct history_event));
    memcpy(content, segment->words + piece.first_word, words_size);
    buffer_commit(&record, size);
    return evidence_file_append(&record);
}

static int save_segment(size_t number, const struct history_segment *segment) {
    struct saved_segment *known = &saved.segments[number];
    if (known->serial != segment->serial)
        *known = (struct saved_segment){segment->serial, segment->blocks_start};
    /* If a thread is still filling the room that it took, this piece is written again next time. */
    bool is_settled = history_has_one_pin(number);
    int r = append_segment(segment, known);
    if (r == 0 && is_settled)
        *known = (struct saved_segment){segment->serial, segment->blocks_end, segment->event_count};
    return r;
}

int records_save_segments(void) {
    int r = 0;
    for (size_t number = 0; r == 0 && number < HISTORY_SEGMENTS_MAX; number++) {
        struct history_segment segment;
        if (!history_pin(number, &segment))
            continue;
        r = save_segment(number, &segment);
        history_unpin(number);
    }
    return r;
}

int records_save_heap(int64_t bytes) {
    struct heap_status status;
    heap_get_status(&status);
    struct evidence_heap heap = {clock_ns(HISTORY_CLOCK), bytes, status.paused_ns,
                                 status.from_start};
    /* The reader says how old the last dump is, so a failure here need not stop the rest. */
    _cleanup_(buffer_done) struct buffer dump = {0};
    if (!status.active || heap_dump(&dump) < 0 || dump.size > HEAP_DUMP_MAX)
        return 0;
    RECORD(record, EVIDENCE_HEAP);
    buffer_append(&record, &heap, sizeof heap);
    buffer_append(&record, dump.data, dump.size);
    return evidence_file_append(&record);
}
