/* From an argument to a profile that is ready to write. These report their own failures, and return
 * an exit status. */
#pragma once

#include "cli/options.h"

/* Reads a file, a URL or "-", and adds it to *sum, which starts as NULL. */
int input_add(const char *input, const struct options *options, struct profile **sum);

/* Names what has no name from this machine's files, strips, and chooses the sample type. */
int input_shape(const struct options *options, struct profile **profile);
int input_shape_recording(const struct options *options, bool of_allocations,
                          struct profile **profile);

/* The same for a dead process's profile, as that process would have done it. A file must prove by
 * its build id that it is the one that was loaded. This one returns 0 or a negative errno. */
int input_shape_evidence(const struct shape *shape, bool of_allocations, struct error *error,
                         struct profile **profile);
