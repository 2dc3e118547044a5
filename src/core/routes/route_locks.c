/* The time that threads wait for locks. */
#include "base/clock.h"
#include "core/routes/deliver.h"
#include "core/routes/from_history.h"
#include "core/routes/handlers.h"
#include "core/routes/sampling.h"
#include "core/sources/locks.h"

static int collect_cumulative(struct request *request, const void *context, struct error *error,
                              struct profile **out) {
    (void)request;
    const struct sampling *sampling = context;
    return locks_cumulative_profile(sampling->blame, error, out);
}

/* With no seconds, from the first such request on. */
static int deliver_locks(struct request *request, uint64_t seconds, enum blame blame,
                         const char *stem, struct response *response) {
    const struct params *params = &request->params;
    struct error *error = &response->error;
    if (asks_for_history(params))
        return error_set(error, -EINVAL, "the history has no lock profiles; ask for seconds=N");
    struct sampling sampling = {CAPTURE_LOCKS, seconds, NS_PER_S / LOCKS_PERIOD, .blame = blame};
    int r = params_get_number(params, "seconds", 1, SECONDS_MAX, error, &sampling.seconds)
                ?: sampling_read(params, error, &sampling);
    struct delivery delivery = {sampling.seconds ? collect_for_seconds : collect_cumulative,
                                &sampling, stem};
    return r ?: deliver(request, &delivery, response);
}

int route_profile_locks(struct request *request, struct response *response) {
    const char *blame = params_get(&request->params, "blame") ?: "";
    if (blame[0] && !streq(blame, "holder") && !streq(blame, "waiter"))
        return error_set(&response->error, -EINVAL, "blame takes holder or waiter, not \"%.64s\"",
                         blame);
    return deliver_locks(request, 5, streq(blame, "waiter") ? BLAME_WAITER : BLAME_HOLDER, "locks",
                         response);
}

int route_go_mutex(struct request *request, struct response *response) {
    return deliver_locks(request, 0, BLAME_HOLDER, "mutex", response);
}

int route_go_block(struct request *request, struct response *response) {
    return deliver_locks(request, 0, BLAME_WAITER, "block", response);
}
