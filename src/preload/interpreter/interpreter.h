/* What the support for one language provides, and what it is given. All of it runs in signal
 * handlers and inside malloc.
 *
 * To add a language, define a struct language in a folder of its own, and list it in
 * preload/sampler/interpreters.c. */
#pragma once

#include <link.h>

#include "preload/interpreter/memory.h"

/* An interpreter's native loop calls itself only when native code calls back. The frames that one
 * call of the loop runs are a run. A thread's interpreted stack is a list of runs, leaf first, and
 * each is followed by a word that says which native frame it belongs to. */
#define RUN_WORDS_MAX (2 * INTERPRETED_FRAMES_MAX)

#define FUNCTION_NAME_MAX 256 /* characters */
#define FUNCTION_FILE_MAX 512

/* One reading of one thread. It is too large for the stack of a signal handler. */
struct reading {
    uintptr_t thread;       /* its pthread_t */
    bool is_in_interpreter; /* its native stack says so, and its state is worth a search */
    bool is_in_call;        /* it has called us, as through malloc, and was not interrupted */
    size_t word_count, frame_count;
    uint64_t words[RUN_WORDS_MAX];
    union {
        struct interpreted_function function; /* room to put one together */
        char function_room[4 * (FUNCTION_NAME_MAX + FUNCTION_FILE_MAX) + 16];
    };
    struct memory memory; /* last, as most of it is seldom touched */
};

struct interpreter {
    struct address_range object;
    /* The loop's code, which a compiler may split. It places the runs that have no anchor. */
    struct address_range loop[2];
};

struct language {
    const char *name, *title; /* "python", "Python" */
    const char *symbol;       /* an object that defines this holds an interpreter */

    /* Prepares to read that object's interpreter. Returns a sentence if it cannot, or NULL. */
    const char *(*open)(const struct link_map *object, struct interpreter *out);

    void (*close)(void); /* the object has been unloaded */

    /* Adds the thread's runs, if it has any. Its memory starts out being copied. */
    void (*read_stack)(struct reading *reading);

    /* The lock of the thread's interpreter, and its holder's pthread_t or 0. False for none. */
    bool (*read_lock)(struct reading *reading, struct address_range *futexes, uintptr_t *holder);
};

static inline void reading_clear(struct reading *reading) {
    reading->word_count = reading->frame_count = 0;
}

static inline struct runs reading_runs(const struct reading *reading) {
    return (struct runs){reading->words, reading->word_count};
}

/* False once there is room only for reading_cut(). */
static inline bool reading_has_room(const struct reading *reading) {
    return reading->frame_count < INTERPRETED_FRAMES_MAX - 1 &&
           reading->word_count < RUN_WORDS_MAX - 3;
}

static inline void reading_add_frame(struct reading *reading, uint64_t frame) {
    reading->words[reading->word_count++] = frame;
    reading->frame_count++;
}

/* The anchor is an address within the loop's own frame on the native stack. With 0, runs and calls
 * of the loop are paired by counting. */
static inline void reading_end_run(struct reading *reading, uintptr_t anchor) {
    reading->words[reading->word_count++] = anchor & ADDRESS_MASK;
}

static inline bool is_end_of_run(uint64_t word) {
    return frame_tag(word) == 0;
}

/* Ends a stack whose outer frames are not known. */
static inline void reading_cut(struct reading *reading) {
    reading_add_frame(reading, interpreted_frame(FUNCTION_CUT, 0));
    reading_end_run(reading, 0);
}
