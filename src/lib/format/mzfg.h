/* The header keys of mzfg, Materialize's flame graph format, that its reader and writer act on. */
#pragma once

#include <math.h>

#include "base/clock.h"
#include "lib/profile/profile.h"

#define MZFG_VERSION "mz_fg_version"
#define MZFG_BYTES "display_bytes"
#define MZFG_SECONDS COMMENT_SECONDS
#define MZFG_HZ "Sampling frequency (Hz)"

/* Our additions, which other readers show as they do any key. */
#define MZFG_TYPE "Sample type" /* "type/unit" */
#define MZFG_COMMENT "Comment"  /* a comment that is not itself "key: value" */

/* 0 for anything but a plausible number of seconds or hertz. */
static inline double mzfg_positive(const char *text) {
    double value = strtod(text, NULL);
    return value >= 1e-9 && value <= 1e9 ? value : 0;
}

/* The nanoseconds that a weight of 1 stands for. */
static inline int64_t mzfg_period(double hz) {
    return llround(NS_PER_S / hz);
}
