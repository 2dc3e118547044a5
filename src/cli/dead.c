#include "cli/dead.h"

#include <stdio.h>

#include "base/array.h"
#include "base/file.h"
#include "cli/report.h"

#define FILE_SIZE_MAX (1024 * MIB)

static void dead_process_done(struct dead_process *dead) {
    evidence_done(&dead->evidence);
    buffer_done(&dead->bytes);
    free(dead->path);
}

/* -EBUSY if the process is alive. */
static int read_file(struct dead_process *dead, struct error *error) {
    _cleanup_(closep) int fd = open(dead->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0 && errno == EACCES)
        return error_set(error, -EACCES, "Only the user that the process ran as can read it.");
    if (fd < 0)
        return -errno;
    if (evidence_is_locked(fd))
        return -EBUSY;
    return fd_read_all(fd, FILE_SIZE_MAX, &dead->bytes)
               ?: evidence_read(dead->bytes.data, dead->bytes.size, error, &dead->evidence);
}

/* -ENOMEM, or 0 also for a file that is left out. */
static int add_file(const char *path, pid_t pid, struct dead_list *list) {
    _cleanup_(dead_process_done) struct dead_process dead = {strdup(path)};
    if (!dead.path || ARRAY_RESERVE(list->items, list->capacity, list->count + 1) < 0)
        return -ENOMEM;
    struct error error = {0};
    int r = read_file(&dead, &error);
    if (r == -EBUSY) {
        list->alive++;
    } else if (r < 0) {
        report_failure(path, &error, r);
        list->unread++;
    } else if (!dead.evidence.left_cleanly && (pid == 0 || dead.evidence.process.pid == pid)) {
        list->items[list->count++] = dead;
        dead = (struct dead_process){0};
    }
    return 0;
}

static int add_folder(DIR *folder, const char *place, pid_t pid, struct dead_list *list) {
    char prefix[32] = "";
    if (pid != 0)
        snprintf(prefix, sizeof prefix, EVIDENCE_PREFIX "%d-", pid);
    int r = 0;
    for (const struct dirent *entry; r == 0 && (entry = readdir(folder));) {
        if (!evidence_is_file_name(entry->d_name) || !startswith(entry->d_name, prefix))
            continue;
        _cleanup_(buffer_done) struct buffer path = {0};
        buffer_printf(&path, "%s%s%s", place, endswith(place, "/") ? "" : "/", entry->d_name);
        r = buffer_status(&path) ?: add_file(path.data, pid, list);
    }
    return r;
}

static int by_end(const void *left, const void *right) {
    int64_t a = evidence_end_ns(&((const struct dead_process *)left)->evidence);
    int64_t b = evidence_end_ns(&((const struct dead_process *)right)->evidence);
    return (a > b) - (a < b);
}

int dead_list_load(const char *place, pid_t pid, struct dead_list *list) {
    _cleanup_(closedirp) DIR *folder = opendir(place);
    if (!folder && errno != ENOTDIR)
        return report_failure(place, NULL, -errno);
    int r = folder ? add_folder(folder, place, pid, list) : add_file(place, pid, list);
    if (r < 0)
        return report_failure(place, NULL, r);
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, by_end);
    return EXIT_SUCCESS;
}

void dead_list_done(struct dead_list *list) {
    for (size_t i = 0; i < list->count; i++)
        dead_process_done(&list->items[i]);
    free(list->items);
}

void dead_list_report_none(const struct dead_list *list, const char *place, pid_t pid) {
    if (list->unread > 0)
        return;
    if (pid != 0 && list->alive > 0)
        report("Process %d is still running; 'profhttp list' has its URL.", pid);
    else if (pid != 0)
        report("Process %d left no evidence in %s.", pid, place);
    else
        report("No dead process left evidence in %s (still running: %zu).", place, list->alive);
}
