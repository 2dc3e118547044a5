/* Marker frames, which stand in a stack for what is missing. They have a name and no address.
 * Safe anywhere, signal handlers included.
 *
 * This is the only list of them: assets/embed.py reads it to tell the viewer. Evidence files hold
 * their positions in it, so add only at its end. */
#pragma once

/* The names as literals, for use in messages. */
#define FRAME_CUT "[cut]"
#define FRAME_LOST "[lost]"
#define FRAME_STRIPPED "[stripped]"
#define FRAME_RUNNING "[running]"
#define FRAME_UNAVAILABLE "[unavailable]"
#define FRAME_START_UP "[start-up]"
#define FRAME_UNSAMPLED "[unsampled]"
#define FRAME_UNSEEN "[unseen]"
#define FRAME_UNNAMED "[unnamed]"
#define FRAME_NATIVE "[native]"
#define FRAME_PRUNED "[pruned]"
#define FRAME_UNKNOWN_HOLDER "[unknown holder]"
#define FRAME_DEEP "[deep]"

/* X(identifier, name, what it means to the user) */
#define MARKERS(X)                                                                                 \
    X(CUT, FRAME_CUT, "The callers of these stacks are not known.")                                \
    X(LOST, FRAME_LOST, "No stack was recorded for these samples.")                                \
    X(STRIPPED, FRAME_STRIPPED, "Every frame of these stacks was stripped.")                       \
    X(RUNNING, FRAME_RUNNING, "The thread ran, but too briefly for a sample of its stack.")        \
    X(UNAVAILABLE, FRAME_UNAVAILABLE, "The kernel does not say where the thread is blocked.")      \
    X(START_UP, FRAME_START_UP, "A new process used this time before it could be sampled.")        \
    X(UNSAMPLED, FRAME_UNSAMPLED, "This memory was allocated while sampling was paused or off.")   \
    X(UNNAMED, FRAME_UNNAMED, "The table of Python functions had no room for this name.")          \
    X(NATIVE, FRAME_NATIVE, "These stacks have no Python frame.")                                  \
    X(PRUNED, FRAME_PRUNED, "Light callees were added together, to keep the profile small.")       \
    X(UNKNOWN_HOLDER, FRAME_UNKNOWN_HOLDER, "Who held the lock is not known.")                     \
    X(DEEP, FRAME_DEEP, "The middle of these very deep stacks is left out.")                       \
    X(UNSEEN, FRAME_UNSEEN, "The profiler did not see the call that mapped this memory.")

enum marker {
#define MARKER_ENUMERATOR(id, name, meaning) MARKER_##id,
    MARKERS(MARKER_ENUMERATOR)
#undef MARKER_ENUMERATOR
    MARKER_COUNT
};

static inline const char *marker_name(enum marker marker) {
#define MARKER_NAME(id, name, meaning) name,
    static const char *const names[] = {MARKERS(MARKER_NAME)};
#undef MARKER_NAME
    return names[marker];
}
