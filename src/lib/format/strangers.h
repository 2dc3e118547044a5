/* Files that people take for a profile, or that would pass for one. Each function gives -EINVAL,
 * with a sentence that says what the input is, or 0. Our threads. */
#pragma once

#include "lib/format/reader.h"

/* By its first bytes. */
int refuse_by_signature(const struct reader *reader);

/* Binary data that cannot be the start of pprof. */
int refuse_other_binary(const struct reader *reader);

/* Text whose lines may end in numbers, as those of folded stacks do. */
int refuse_other_text(const struct reader *reader);
