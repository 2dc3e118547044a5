/* The stacks of one capture with their sums, in bounded memory. Our threads, one at a time. */
#pragma once

#include "base/buffer.h"
#include "base/hash.h"
#include "preload/sampler/ring.h"

#define STACKS_SIZE_MAX (32 * MIB)

enum stack_end {
    STACK_WHOLE,
    STACK_CUT,
    STACK_LOST,        /* no frames */
    STACK_RUNNING,     /* no frames: the thread ran, but no timer caught it */
    STACK_UNAVAILABLE, /* no frames: the kernel would not say where the thread is blocked */
};

/* A view; it owns nothing. */
struct stack {
    const uint64_t *frames;
    size_t frame_count;
    enum stack_end end;
    pid_t tid; /* 0 if not known */
    const char *thread_name;
    const char *labels; /* "key\0value\0" pairs */
    size_t labels_size;
};

/* A zeroed table is empty. */
struct stacks {
    struct buffer entries;
    struct hash_index index;
    int64_t lost[2]; /* values for which there was no room */
    bool shortened;  /* it was nearly full, and kept only the innermost frames of new stacks */
};

void stacks_done(struct stacks *stacks);
void stacks_add(struct stacks *stacks, const struct stack *stack, const int64_t values[2]);

/* *cursor starts at 0. False at the end. */
bool stacks_next(const struct stacks *stacks, size_t *cursor, struct stack *stack,
                 int64_t values[2]);
