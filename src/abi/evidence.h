/* The file in which a process's history and heap profile outlive it: see docs/evidence-format.md.
 *
 * These structures, and those of abi/history.h, abi/interpreter.h and abi/frame.h that they hold,
 * are on users' disks. To change one, give its record a new version and go on reading the old. */
#pragma once

#include <fcntl.h>

#include "abi/history.h"
#include "abi/interpreter.h"

#define EVIDENCE_MAGIC "profhttp-evidence\n"
#define EVIDENCE_VERSION 1

/* A file's name is these two around the process's id and a random number. */
#define EVIDENCE_PREFIX "profhttp-"
#define EVIDENCE_SUFFIX ".evidence"

struct evidence_header {
    char magic[20];
    uint32_t version;
    /* Both are of the real-time clock, and 0 until it happens. */
    struct timespec left;   /* the process exited or executed another program */
    struct timespec failed; /* since then it could not write */
};

#define EVIDENCE_RECORD_MARK UINT32_C(0x434552ff)
#define EVIDENCE_RECORD_VERSION 1
#define EVIDENCE_ALIGNMENT 8

enum evidence_type {
    EVIDENCE_PROCESS = 1,
    EVIDENCE_OBJECTS = 2,
    EVIDENCE_PROGRESS = 3,
    EVIDENCE_SEGMENT = 4,
    EVIDENCE_HEAP = 5,
    EVIDENCE_INTERPRETER = 6,
};

/* Its content follows, and then zeros up to the alignment. */
struct evidence_record {
    uint32_t mark;
    uint32_t checksum; /* CRC-32 of the rest of this, and the content */
    uint16_t type, version;
    uint32_t size;     /* of the content */
    uint64_t sequence; /* the order in which they were made, which need not be the file's */
};

#define EVIDENCE_CHECKED_FROM offsetof(struct evidence_record, type)

/* The command line follows, with a NUL after each argument. */
struct evidence_process {
    int32_t pid, parent;
    int64_t started_ns; /* of the history's clock, as are the times below */
    char boot_id[40], host[72];
};

/* The path of the executable follows, and then a struct evidence_module and its path for each
 * module. Each path ends in a NUL. */
struct evidence_objects {
    uint64_t vdso_header, own_code_start, own_code_end;
};

struct evidence_module {
    uint64_t start, limit, offset, bias, header;
    uint16_t tag;
    uint8_t loaded;
    char build_id[69];
};

/* The points of the series since the last such record follow. */
struct evidence_progress {
    int64_t time_ns, to_real_ns, cpu_period_ns, heap_sample_bytes;
    int64_t held_since[HISTORY_PART_COUNT]; /* -1 for a part that is not kept */
};

/* What a segment of the history has gained. The words of its blocks follow, and then its events,
 * oldest first. A later record may repeat some. */
struct evidence_segment {
    uint64_t serial;
    uint32_t part, blocks_start;
    uint32_t first_word, word_count, first_event, event_count;
};

/* The text of a heap_v2 dump follows, whose addresses are frames. */
struct evidence_heap {
    int64_t time_ns, bytes;
    int64_t paused_ns;   /* how long guarded captures have paused sampling */
    uint64_t from_start; /* 1 if sampling has been on since the program started */
};

/* What the interpreter's table has gained. A struct interpreter_table follows, with its words from
 * this one up to its count. */
struct evidence_interpreter {
    uint64_t first_word;
};

_Static_assert(sizeof(struct evidence_header) == 56 && sizeof(struct interpreter_table) == 256 &&
                   sizeof(struct history_point) == 48 && sizeof(struct history_event) == 24 &&
                   HISTORY_PART_COUNT == 3 && HISTORY_SEGMENT_WORDS == 65536,
               "the records that hold these need a new version");

static inline bool evidence_is_file_name(const char *name) {
    return startswith(name, EVIDENCE_PREFIX) && endswith(name, EVIDENCE_SUFFIX);
}

/* A process holds a lock on its file for as long as it lives. Unlike a pid, that also tells in
 * another container and after a reboot. */
static inline bool evidence_is_locked(int fd) {
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}
