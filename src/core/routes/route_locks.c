/* The time that threads wait for locks. */
#include <inttypes.h>

#include "base/clock.h"
#include "core/routes/deliver.h"
#include "core/routes/from_history.h"
#include "core/routes/handlers.h"
#include "core/routes/sampling.h"
#include "core/sources/locks.h"
#include "lib/format/stack_text.h"

static int collect_cumulative(struct request *request, const void *context, struct error *error,
                              struct profile **out) {
    (void)request;
    const struct sampling *sampling = context;
    return locks_cumulative_profile(sampling->blame, error, out);
}

/* As Go writes it. A cycle is a nanosecond. */
static int write_text(const struct profile *profile, struct error *error, struct buffer *out) {
    if (profile->type_count != 2)
        return error_set(error, -EINVAL, "debug=1 needs both sample types; leave out type=");
    buffer_puts(out, "--- contention:\ncycles/second=1000000000\nsampling period=1\n");
    for (size_t i = 0; i < profile->sample_count; i++) {
        const int64_t *values = sample_values(profile, i);
        buffer_printf(out, "%" PRId64 " %" PRId64 " @", values[1], values[0]);
        for (size_t k = 0; k < profile->samples[i].frame_count; k++)
            buffer_printf(out, " 0x%" PRIx64,
                          profile->locations[sample_frames(profile, i)[k]].address + 1);
        buffer_putc(out, '\n');
        stack_text_write_frames(profile, i, out);
        buffer_putc(out, '\n');
    }
    return buffer_status(out);
}

/* With no seconds, from the first such request on. */
static int deliver_locks(struct request *request, uint64_t seconds, enum blame blame,
                         const char *stem, struct response *response) {
    const struct params *params = &request->params;
    struct error *error = &response->error;
    if (asks_for_history(params))
        return error_set(error, -EINVAL, "the history has no lock profiles; ask for seconds=N");
    const char *format = params_get(params, "format");
    if (format && streq(format, "legacy"))
        return error_set(error, -EINVAL, "format=legacy is for CPU profiles");
    static const struct format text = {"text", ".txt", TYPE_TEXT, NULL, true, write_text};
    uint64_t debug = 0;
    struct sampling sampling = {CAPTURE_LOCKS, seconds, NS_PER_S / LOCKS_PERIOD, .blame = blame};
    int r = params_get_number(params, "seconds", 1, SECONDS_MAX, error, &sampling.seconds)
                ?: params_get_number(params, "debug", 0, 2, error, &debug)
 ?: sampling_read(params, error, &sampling);
    struct delivery delivery = {sampling.seconds ? collect_for_seconds : collect_cumulative,
                                &sampling, stem, .format = debug && !format ? &text : NULL};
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
