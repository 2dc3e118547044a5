/* What PROFHTTP_MODE can record: any kind of capture, or the heap at one moment. Safe anywhere. */
#pragma once

#include <stdbool.h>

#include "settings/kinds.h"

/* A mode is one of these, or an enum capture_kind. */
enum {
    MODE_HEAP = CAPTURE_KIND_COUNT,
    MODE_PEAK
};

#define MODE_NAMES CAPTURE_KINDS(KIND_NAME) "heap", "peak"

static inline const char *mode_name(int mode) {
    static const char *const names[] = {MODE_NAMES};
    return names[mode];
}

static inline bool mode_is_of_heap(int mode) {
    return mode >= MODE_HEAP;
}

/* Every other mode measures time. */
static inline bool mode_measures_memory(int mode) {
    return mode == CAPTURE_OBJECT || mode_is_of_heap(mode);
}
