#include "core/routes/from_history.h"

#include "base/clock.h"
#include "base/time_text.h"
#include "core/routes/busiest.h"
#include "core/routes/sampling.h"
#include "core/sources/heap.h"
#include "core/sources/history.h"

struct question {
    enum history_part part;
    struct time_range range;
    bool merge_threads;
};

/* A form sends its empty fields too. */
static const char *given(const struct params *params, const char *name) {
    const char *value = params_get(params, name);
    return value && value[0] ? value : NULL;
}

bool asks_for_history(const struct params *params) {
    return given(params, "last") || given(params, "from") || given(params, "to");
}

static int read_time(const struct params *params, const char *name, struct error *error,
                     int64_t *ns) {
    const char *text = given(params, name);
    if (text && parse_time(text, ns) < 0)
        return error_set(error, -EINVAL,
                         "%s takes Unix seconds, or a time with its zone such as "
                         "2030-01-02T15:04:05Z, not \"%.64s\"",
                         name, text);
    return 0;
}

int read_time_range(const struct params *params, struct error *error, struct time_range *range) {
    const char *last = given(params, "last");
    if (last && given(params, "from"))
        return error_set(error, -EINVAL, "give last or from, not both");
    if (!last && !given(params, "from"))
        return error_set(error, -EINVAL, "to needs from, or last");

    range->to_ns = clock_ns(CLOCK_REALTIME);
    int r = read_time(params, "to", error, &range->to_ns)
                ?: read_time(params, "from", error, &range->from_ns);
    if (r < 0)
        return r;
    int64_t duration = 0;
    if (last && (parse_duration(last, &duration) < 0 || duration == 0))
        return error_set(error, -EINVAL,
                         "last takes a duration such as 90, 90s, 15m or 2h, not \"%.64s\"", last);
    if (last)
        range->from_ns = add_saturated(range->to_ns, -duration);
    if (given(params, "to") && range->from_ns >= range->to_ns)
        return error_set(error, -EINVAL, "from must be earlier than to");
    return 0;
}

static int collect(struct request *request, const void *context, struct error *error,
                   struct profile **out) {
    const struct question *question = context;
    int r = question->part == HISTORY_ALLOCS ? heap_profile_check(error) : 0;
    r = r ?: history_profile(question->part, question->range, question->merge_threads, error, out);
    if (r == 0 && question->part == HISTORY_CPU && !request->forwarded)
        busiest_advise_of_history(*out);
    return r;
}

int deliver_history(struct request *request, enum history_part part, struct delivery delivery,
                    struct response *response) {
    const struct params *params = &request->params;
    struct error *error = &response->error;
    if (given(params, "seconds"))
        return error_set(error, -EINVAL,
                         "seconds starts a new capture, while last, from and to read the history; "
                         "give one or the other");
    struct question question = {part};
    struct sampling sampling = {0};
    int r =
        read_time_range(params, error, &question.range) ?: sampling_read(params, error, &sampling);
    if (r < 0)
        return r;
    question.merge_threads = sampling.merge_threads;
    delivery.collect = collect;
    delivery.context = &question;
    return deliver(request, &delivery, response);
}
