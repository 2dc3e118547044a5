/* One entry of a stack, in 64 bits. Safe anywhere.
 *
 * The low 48 bits are a value, and the high 16 a tag that says what the value is:
 *
 *   0                     an address, in the first object that was ever loaded there
 *   1 to OBJECT_TAG_MAX   an address, in the object with that tag; another object was, or may have
 *                         been, unloaded from there
 *   TAG_NO_OBJECT         an address that was in no object
 *   TAG_GENERATED         an address in generated code that has registered its unwind data
 *   TAG_INTERPRETED       a function and a line of an interpreter's: see abi/interpreter.h
 *   TAG_FOLDED            the rest of a stack that was too long for its keeper: see there too
 *   TAG_MARKER            a marker, such as [cut], which stands for what is missing
 *
 * So a frame keeps its meaning for as long as it is kept, which for the heap profile is for ever.
 */
#pragma once

#include "base/macro.h"
#include "base/markers.h"

#define ADDRESS_BITS 48
#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)

/* Each kind has a limit of its own. Python's default limit on recursion is 1,000. */
#define STACK_FRAMES_MAX 512 /* native ones */
#define INTERPRETED_FRAMES_MAX 1024
#define MIXED_FRAMES_MAX (STACK_FRAMES_MAX + INTERPRETED_FRAMES_MAX)

/* The tags between these are free for more types of frame. */
#define OBJECT_TAG_MAX 0xffef
#define TAG_GENERATED 0xfffb
#define TAG_FOLDED 0xfffc
#define TAG_INTERPRETED 0xfffd
#define TAG_MARKER 0xfffe
#define TAG_NO_OBJECT 0xffff

enum frame_type {
    FRAME_TYPE_NATIVE,
    FRAME_TYPE_MARKER,
    FRAME_TYPE_INTERPRETED,
    FRAME_TYPE_FOLDED,
};

static inline uint16_t frame_tag(uint64_t frame) {
    return frame >> ADDRESS_BITS;
}

static inline enum frame_type frame_type(uint64_t frame) {
    switch (frame_tag(frame)) {
    case TAG_MARKER:
        return FRAME_TYPE_MARKER;
    case TAG_INTERPRETED:
        return FRAME_TYPE_INTERPRETED;
    case TAG_FOLDED:
        return FRAME_TYPE_FOLDED;
    default:
        return FRAME_TYPE_NATIVE;
    }
}

static inline uintptr_t frame_address(uint64_t frame) {
    return frame & ADDRESS_MASK;
}

#define MARKER_FRAME(marker) ((uint64_t)TAG_MARKER << ADDRESS_BITS | (marker))

static inline enum marker frame_marker(uint64_t frame) {
    return (enum marker)(frame & ADDRESS_MASK);
}

/* One executable segment of an object that is, or was, loaded. */
struct module {
    uintptr_t start, limit, offset; /* page-aligned */
    uintptr_t bias, header;
    const char *path; /* as the loader has it; "" for the main program */
    char build_id[65];
    uint16_t tag;
    _Atomic bool loaded;
};
