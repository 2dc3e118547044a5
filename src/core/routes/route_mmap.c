/* The profile of anonymous mappings. */
#include "base/clock.h"
#include "core/routes/deliver.h"
#include "core/routes/handlers.h"
#include "core/routes/sampling.h"
#include "core/sources/mmap.h"

static int collect(struct request *request, const void *unused, struct error *error,
                   struct profile **out) {
    (void)unused;
    uint64_t seconds = 0;
    int r = params_get_number(&request->params, "seconds", 1, SECONDS_MAX, error, &seconds);
    if (r < 0 || seconds == 0)
        return r ?: mmap_profile_now(error, out);
    _cleanup_(profile_freep) struct profile *before = NULL;
    int64_t end = now_ns() + (int64_t)seconds * NS_PER_S - request->late_ns;
    return mmap_profile_now(error, &before)
               ?: request_wait(request, end, -1) ?: mmap_profile_growth(before, error, out);
}

int route_profile_mmap(struct request *request, struct response *response) {
    return deliver(request, &(struct delivery){collect, NULL, "mmap"}, response);
}
