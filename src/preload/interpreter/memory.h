/* Reading an interpreter's memory through pointers that may be wrong. Safe in a signal handler.
 *
 * The kernel copies it, so that other threads may free anything meanwhile. Where the caller knows
 * that none will, it is faster to ask once whether a page is there, and then read it in place. */
#pragma once

#include <sys/uio.h>

#include "abi/interpreter.h"

#define MEMORY_PAGE ((uintptr_t)4096)
#define MEMORY_PAGES_KNOWN 32
#define MEMORY_EXPECTED_MAX 3
#define MEMORY_VIEW_MAX (64 * KIB)

enum memory_access {
    MEMORY_COPIED,
    MEMORY_CHECKED, /* in place, after asking */
    MEMORY_TRUSTED, /* in place: the caller knows that the pointers are right */
};

struct memory {
    enum memory_access access;
    bool is_own_thread; /* it may go on in place if the kernel refuses to copy */
    pid_t reader;       /* the calling thread, or 0 until it is needed */
    struct iovec to[MEMORY_EXPECTED_MAX], from[MEMORY_EXPECTED_MAX]; /* spare the caller's stack */
    uintptr_t pages[MEMORY_PAGES_KNOWN]; /* those known to be readable, or those in `copies` */
    uint8_t copies[MEMORY_PAGES_KNOWN][MEMORY_PAGE];
    uint8_t long_copy[MEMORY_VIEW_MAX]; /* of a view that crosses pages */
};

/* Both forget what was known. */
void memory_start_copying(struct memory *memory, bool is_own_thread);
void memory_read_in_place(struct memory *memory);

/* Says that views at these addresses will follow, so that one system call can copy them all. */
void memory_expect(struct memory *memory, const uintptr_t *addresses, size_t count);

/* The bytes at the address, which last until the next call; or NULL if they cannot be read. */
const uint8_t *memory_view(struct memory *memory, uintptr_t address, size_t size);

static inline uintptr_t load_word(const uint8_t *bytes) {
    uintptr_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

static inline int32_t load_int(const uint8_t *bytes) {
    int32_t number;
    __builtin_memcpy(&number, bytes, sizeof number);
    return number;
}

/* 0 if it cannot be read. */
static inline uintptr_t memory_word(struct memory *memory, uintptr_t address) {
    const uint8_t *bytes = memory_view(memory, address, sizeof(uintptr_t));
    return bytes ? load_word(bytes) : 0;
}
