/* The text of /proc/PID/maps that ends gperftools and jemalloc profiles. Our threads. */
#pragma once

#include "lib/format/reader.h"

int maps_write(const struct profile *profile, struct error *error, struct buffer *out);

/* Takes the executable mappings from the rest of the input, and gives one to each location that
 * lies in it. Marker frames (see address_space.h) get their names back. */
int maps_read(struct reader *reader);
