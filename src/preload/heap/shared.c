#include "preload/heap/shared.h"

#include "preload/unwind/modules.h"

static struct allocator plain;

static THREAD_LOCAL struct {
    size_t size;
    uintptr_t caller;
} last;

/* A macro, for the return address of the function that it is in. */
#define NOTE(bytes) (last.size = (bytes), last.caller = (uintptr_t)__builtin_return_address(0))

static void *noting_malloc(size_t size) {
    NOTE(size);
    return plain.malloc(size);
}

static void *noting_calloc(size_t count, size_t size) {
    NOTE(count * size);
    return plain.calloc(count, size);
}

static void *noting_realloc(void *block, size_t size) {
    NOTE(size);
    return plain.realloc(block, size);
}

void shared_note_sizes(struct allocator *functions) {
    plain = *functions;
    functions->malloc = noting_malloc;
    functions->calloc = noting_calloc;
    functions->realloc = noting_realloc;
}

size_t shared_request_size(uint64_t frame) {
    return frame_address(frame) + 1 == last.caller ? MAX(last.size, 1) : 0;
}
