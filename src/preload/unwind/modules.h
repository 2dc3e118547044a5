/* Every object that the process has had loaded, and the guard against dlclose.
 *
 * A frame is an address, with a tag in its top bits if another object has been, or may have been,
 * unloaded from there. Tag 0 means the first object ever seen at the address. So a frame stays
 * unambiguous for as long as it is kept, which for the heap profile is for ever. */
#pragma once

#include <stdatomic.h>

#include "preload/unwind/arch.h"

#define MODULE_TAG_NONE 0xffff /* in no object */

static inline uintptr_t frame_address(uint64_t frame) {
    return frame & ADDRESS_MASK;
}

static inline uint16_t frame_tag(uint64_t frame) {
    return frame >> ADDRESS_BITS;
}

/* One executable segment. */
struct module {
    uintptr_t start, limit, offset; /* page-aligned */
    uintptr_t bias, header;
    const char *path; /* as the loader has it; "" for the main program */
    char build_id[65];
    uint16_t tag;
    atomic_bool loaded;
    bool seen; /* by the update under way */
};

/* Brings the list up to date and returns it, oldest first. It only grows, and entries never move.
 * Takes the loader's lock: not for signal handlers. */
size_t modules_update(const struct module **modules);

/* Around dlclose, on the program's threads. */
void modules_before_unload(void);
void modules_after_unload(void);

void modules_after_fork(void);

/* The rest is safe in a signal handler. Between these two calls no unloading starts.
 * modules_pin() returns false if one is already under way. */
bool modules_pin(void);
void modules_unpin(void);

struct dl_find_object;

/* The tag for an address in the object, which is NULL if there is none. */
uint16_t modules_tag(uintptr_t address, const struct dl_find_object *object);
