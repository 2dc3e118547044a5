/* Writing the result. These report their own failures, and return an exit status. A path of NULL or
 * "-" is standard output. */
#pragma once

#include "lib/format/format.h"

/* Fails now for what would fail after a long capture. */
int output_check(const char *path, const struct format *format);

/* A file is replaced as a whole or not at all. */
int output_write(const char *path, const struct format *format, const struct profile *profile);
int output_write_bytes(const char *path, const struct buffer *bytes);
