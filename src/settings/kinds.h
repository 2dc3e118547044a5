/* The kinds of capture. Safe anywhere.
 *
 * A new kind is a row here, and a file in core/sources that defines `struct source NAME_source`.
 * The name is also its word in PROFHTTP_MODE and in /status. */
#pragma once

#define CAPTURE_KINDS(X)                                                                           \
    X(CPU, cpu)                                                                                    \
    X(WALL, wall)                                                                                  \
    X(OBJECT, object)                                                                              \
    X(LOCKS, locks)

enum capture_kind {
#define KIND_CONSTANT(id, name) CAPTURE_##id,
    CAPTURE_KINDS(KIND_CONSTANT)
#undef KIND_CONSTANT
    CAPTURE_KIND_COUNT
};

#define KIND_NAME(id, name) #name,

static inline const char *capture_kind_name(enum capture_kind kind) {
    static const char *const names[] = {CAPTURE_KINDS(KIND_NAME)};
    return names[kind];
}
