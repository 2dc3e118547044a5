/* The header keys of mzfg, Materialize's flame graph format, that its reader and writer act on. */
#pragma once

#include "lib/profile/profile.h"

#define MZFG_VERSION "mz_fg_version"
#define MZFG_BYTES "display_bytes"
#define MZFG_SECONDS COMMENT_SECONDS
#define MZFG_HZ "Sampling frequency (Hz)"

/* Our additions, which other readers show as they do any key. */
#define MZFG_TYPE "Sample type" /* "type/unit" */
#define MZFG_COMMENT "Comment"  /* a comment that is not itself "key: value" */
