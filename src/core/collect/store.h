/* The one store of stacks and labels. Each is kept once, however many captures refer to it, and
 * goes with its last reference. It never changes, so whoever has a reference reads it without a
 * lock. Our threads. */
#pragma once

#include "abi/frame.h"

/* What the store keeps before the content. */
struct stored {
    struct stored *next;
    uint64_t references;
    uint32_t hash, size;
};

/* Leaf first. A stack that is not whole ends in a marker, and may have no other frame. */
struct stack {
    struct stored stored;
    uint64_t frames[];
};

/* Pairs of "key\0value\0". */
struct labels {
    struct stored stored;
    char text[];
};

/* A fork child abandons what it inherited. */
void store_init(void);

/* These return a new reference, or NULL when out of memory. */
struct stack *stack_intern(const uint64_t *frames, size_t count);
struct stack *stack_of_marker(enum marker marker);
struct labels *labels_intern(const char *text, size_t size);

/* All take NULL. */
struct stack *stack_ref(struct stack *stack);
void stack_unref(struct stack *stack);
struct labels *labels_ref(struct labels *labels);
void labels_unref(struct labels *labels);
DEFINE_CLEANUP(struct stack *, stack_unref)
DEFINE_CLEANUP(struct labels *, labels_unref)

/* How many stacks and sets of labels there are. */
size_t store_count(void);

static inline size_t stack_depth(const struct stack *stack) {
    return stack->stored.size / sizeof(uint64_t);
}

static inline bool stack_ends_in(const struct stack *stack, enum marker marker) {
    return stack_depth(stack) > 0 && stack->frames[stack_depth(stack) - 1] == MARKER_FRAME(marker);
}

static inline size_t labels_size(const struct labels *labels) {
    return labels ? labels->stored.size : 0;
}
