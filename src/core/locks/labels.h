/* The labels that speak of locks. Our threads. */
#pragma once

#include "core/collect/builder.h"

#define LABEL_LOCK "lock"

/* In a thread dump. */
#define LABEL_HOLDER "lock_holder"       /* a thread's id */
#define LABEL_HOLDER_IS "lock_holder_is" /* if it is no thread of this process: */
#define HOLDER_ENDED "ended"
#define HOLDER_ELSEWHERE "in another process"
#define HOLDER_NOT_FOUND "ended, or in another pid namespace"
#define LABEL_WAIT "lock_wait"    /* "timed" or "untimed" */
#define LABEL_DEADLOCK "deadlock" /* its number, from 1 */

/* Labels as they are put together. */
struct label_text {
    char text[EVENT_LABELS_SIZE + 160]; /* with room for all of the above */
    size_t size;
};

/* Starts with the given labels, and adds the lock's. That is its address, until it is named. */
void label_text_init(struct label_text *labels, const char *text, size_t size,
                     struct program_lock lock);
void label_text_add(struct label_text *labels, const char *key, const char *value);
void label_text_add_number(struct label_text *labels, const char *key, long value);

/* Gives each lock that lies in a global variable that variable's name. For a finished profile. */
void lock_labels_name(struct builder *builder);

/* After that, adds a comment that lists the locks with the most delay. */
void lock_labels_summarize(struct builder *builder);
