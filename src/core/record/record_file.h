/* A recording made from the settings, and its way into a file. Our threads. */
#pragma once

#include "core/collect/capture.h"
#include "lib/format/format.h"

/* Zeroed while nothing is recorded. */
struct recording {
    bool is_running;
    struct capture *capture; /* NULL for the heap, which is read when it is rendered */
};

int record_start(bool guarded, int64_t duration_ns, struct error *error, struct recording *out);
void record_end(struct recording *recording);
bool record_has_ended(const struct recording *recording);
void record_done(struct recording *recording);

/* Named, in the format. warning may be NULL. */
int record_render(const struct recording *recording, const struct format *format,
                  const char *warning, struct error *error, struct buffer *out);

/* Unnamed pprof with this process's labels, for somebody else to merge and name. */
int record_render_piece(const struct recording *recording, const char *warning, struct error *error,
                        struct buffer *out);
