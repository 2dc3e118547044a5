/* What the preload keeps about an interpreter in the program, such as Python. Safe anywhere.
 *
 * The table holds no pointer, and only grows. So a copy of it explains every frame that was taken
 * before the copy, in any process that reads it. */
#pragma once

#include <sys/types.h>

#include "abi/sample.h"

/* Records are found by their first word, so that is at most what a frame has bits for. */
#define INTERPRETER_TABLE_WORDS (1 << 20)
#define INTERPRETED_LINE_BITS 24

/* In place of a function's record. */
enum {
    FUNCTION_UNNAMED, /* the table was full */
    FUNCTION_CUT,     /* stands for callers that were too many, or could not be read */
    FIRST_RECORD
};

struct interpreter_table {
    _Atomic uint64_t word_count;
    uint64_t code_frame; /* a native frame in the interpreter's object */
    char language[16];   /* "python" */
    char remark[224];    /* why stacks have no frames of that language, or "" */
    uint64_t words[];    /* records, from FIRST_RECORD on */
};

#define INTERPRETER_TABLE_SIZE                                                                     \
    (sizeof(struct interpreter_table) + INTERPRETER_TABLE_WORDS * sizeof(uint64_t))

/* It holds a struct interpreted_function, or the frames that a folded frame stands for. */
struct interpreter_record {
    uint32_t next; /* of the preload's index */
    uint32_t size; /* in bytes */
    uint64_t content[];
};

struct interpreted_function {
    uint32_t first_line;
    char texts[]; /* "name\0file\0", in UTF-8 */
};

/* A line that does not fit becomes 0, which means "not known". */
static inline uint64_t interpreted_frame(uint32_t function, uint32_t line) {
    return (uint64_t)TAG_INTERPRETED << ADDRESS_BITS | (uint64_t)function << INTERPRETED_LINE_BITS |
           (line >> INTERPRETED_LINE_BITS == 0 ? line : 0);
}

static inline uint32_t frame_function(uint64_t frame) {
    return frame_address(frame) >> INTERPRETED_LINE_BITS;
}

static inline uint32_t frame_line(uint64_t frame) {
    return frame & ((1 << INTERPRETED_LINE_BITS) - 1);
}

/* A thread that does not run, for host->mix_blocked(). */
struct blocked_thread {
    size_t slot;
    const struct walk *walk; /* finished, with its stack pointers */
    bool is_cut;
};

/* The lock that lets one thread at a time run the interpreter: Python's GIL. */
struct interpreter_lock {
    struct address_range futexes; /* a thread that is blocked on one of these waits for the lock */
    pid_t holder;                 /* 0 if it is free, or its holder is not known */
};
