/* A capture made from the settings, and its way into a file. Our threads. */
#pragma once

#include "core/collect/capture.h"
#include "lib/format/format.h"

int record_start(bool guarded, int64_t duration_ns, struct error *error, struct capture **out);

/* Named, in the format. warning may be NULL. */
int record_render(struct capture *capture, const struct format *format, const char *warning,
                  struct error *error, struct buffer *out);

/* Unnamed pprof with this process's labels, for somebody else to merge and name. */
int record_render_piece(struct capture *capture, struct error *error, struct buffer *out);
