/* Small macros and functions for every folder. Safe anywhere, signal handlers included. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define _cleanup_(function) __attribute__((cleanup(function)))
#define _printf_(string, first) __attribute__((format(printf, string, first)))
#define _export_ __attribute__((visibility("default")))

/* For what most samples run. The linker puts these together, and so on few pages. */
#define _hot_ __attribute__((hot))

/* For what a signal handler calls: qemu-user 7.2 enters one with a stack that is not aligned. Such
 * a function should end in no tail call, which would undo this. */
#ifdef __x86_64__
#define _realigns_ __attribute__((noinline, force_align_arg_pointer))
#else
#define _realigns_ __attribute__((noinline))
#endif

/* For a large static array that starts as zeros: see preload/layout.ld. */
#define _bulky_ __attribute__((section(".bss.bulky")))

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)

#define ELEMENTSOF(array) (sizeof(array) / sizeof((array)[0]))
#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Yields the pointer and leaves NULL behind, so that a cleanup attribute lets go of it. */
#define TAKE_PTR(pointer)                                                                          \
    ({                                                                                             \
        __auto_type taken_ = (pointer);                                                            \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

/* Defines functionp(), for use as _cleanup_(functionp). */
#define DEFINE_CLEANUP(type, function)                                                             \
    static inline void function##p(type *pointer) { /* NOLINT(bugprone-macro-parentheses) */       \
        if (*pointer)                                                                              \
            function(*pointer);                                                                    \
    }

static inline void freep(void *pointer) {
    free(*(void **)pointer);
}

static inline void closep(const int *fd) {
    if (*fd >= 0)
        close(*fd);
}

static inline int take_fd(int *fd) {
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline int64_t add_saturated(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b < 0 ? INT64_MIN : INT64_MAX;
    return sum;
}

static inline bool streq(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *startswith(const char *text, const char *prefix) {
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

static inline bool endswith(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && streq(text + size - suffix_size, suffix);
}
