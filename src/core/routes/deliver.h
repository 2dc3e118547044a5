/* What every route that gives a profile does: read the parameters that shape it, collect it from
 * this process or the whole tree, and render it into the response. Our threads. */
#pragma once

#include "core/request/exchange.h"
#include "lib/format/format.h"

/* Makes this process's profile, without names. context is the delivery's. */
typedef int collect_fn(struct request *request, const void *context, struct error *error,
                       struct profile **out);

struct delivery {
    collect_fn *collect;
    const void *context;
    const char *stem;            /* of the file's name */
    const char *filename;        /* in place of that, for the default format */
    const char *format_name;     /* unless format= says otherwise; NULL for pprof */
    const struct format *format; /* in place of the two */
    bool of_allocations;
    bool is_upload;
};

/* A bad parameter is refused before anything is collected. */
int deliver(struct request *request, const struct delivery *delivery, struct response *response);
