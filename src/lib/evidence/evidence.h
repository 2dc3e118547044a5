/* What a process left in PROFHTTP_DUMP_DIR. Nothing in the file is trusted. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "lib/evidence/records.h"
#include "lib/frames/objects.h"

/* Times are of the process's history clock; progress.to_real_ns turns them into the real time. */
struct evidence {
    bool left_cleanly; /* then it has nothing else */
    int64_t failed_ns; /* the real time since when the process could not write, or 0 */

    struct evidence_process process;
    struct buffer command;             /* as one line of plain text */
    struct evidence_progress progress; /* the last; its time is when the evidence ends */
    struct history_point *points;      /* oldest first */
    size_t point_count, point_capacity;

    struct module_list objects;
    struct interpreter_table *interpreter; /* or NULL. Words that are missing are 0. */
    struct evidence_heap heap;
    struct record heap_dump; /* its content is NULL if there is none */

    struct records records;
    size_t unread_count; /* of records whose version is newer, or whose content makes no sense */
};

/* The data must outlive the evidence, which starts zeroed. -EINVAL, with a sentence, if nothing can
 * be made of it. */
int evidence_read(const char *data, size_t size, struct error *error, struct evidence *evidence);
void evidence_done(struct evidence *evidence);

/* Whether it is a time, a size or a count that sums and differences cannot overflow with. */
static inline bool evidence_is_sane(int64_t number) {
    return number >= -1 && number < INT64_C(1) << 60;
}

static inline int64_t evidence_end_ns(const struct evidence *evidence) {
    return evidence->progress.time_ns + evidence->progress.to_real_ns;
}

/* The last point of the series. Without one, its sizes are -1. */
struct history_point evidence_last_point(const struct evidence *evidence);
