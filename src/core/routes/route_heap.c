/* Heap profiles and the allocator's statistics. */
#include "abi/host.h"
#include "base/clock.h"
#include "core/routes/deliver.h"
#include "core/routes/from_history.h"
#include "core/routes/handlers.h"
#include "core/routes/sampling.h"
#include "core/sources/heap.h"
#include "lib/format/heap_dump.h"

struct heap_view {
    enum heap_value default_type;
    bool with_stats;
};

static int collect_growth(struct request *request, uint64_t seconds, struct error *error,
                          struct profile **out) {
    _cleanup_(heap_snapshot_done) struct heap_snapshot before = {0};
    int64_t start = now_ns(), end = start + (int64_t)seconds * NS_PER_S - request->late_ns;
    int r = heap_snapshot_take(error, &before)
                ?: request_wait(request, end, -1) ?: heap_profile_growth(&before, error, out);
    if (r == 0)
        (*out)->duration_ns = now_ns() - start;
    return r;
}

static int collect(struct request *request, const void *context, struct error *error,
                   struct profile **out) {
    const struct heap_view *view = context;
    uint64_t seconds = 0;
    /* Go's clients ask for a collection first. There is no garbage here, so that wish is met. */
    params_get(&request->params, "gc");
    int r = params_get_number(&request->params, "seconds", 1, SECONDS_MAX, error, &seconds);
    if (r == 0)
        r = seconds ? collect_growth(request, seconds, error, out) : heap_profile_now(error, out);
    if (r < 0)
        return r;
    (*out)->default_type = profile_string(*out, heap_value_name(view->default_type));
    if (asks_for_history(&request->params))
        profile_comment(*out, "Warning: this is the heap as it is now; last, from and to are for "
                              "/profile/allocs, which shows what was allocated then");
    if (view->with_stats && !request->is_piece)
        heap_profile_add_stats(*out);
    return 0;
}

static int deliver_heap(struct request *request, struct heap_view view, struct delivery delivery,
                        struct response *response) {
    static const struct format text = {"text", ".txt", TYPE_TEXT,
                                       NULL,   true,   named_heap_text_write};
    const char *debug = params_get(&request->params, "debug");
    if (debug && strtol(debug, NULL, 10) > 0 && !delivery.format &&
        !params_get(&request->params, "format"))
        delivery.format = &text;
    delivery.collect = collect;
    delivery.context = &view;
    delivery.stem = view.default_type == HEAP_ALLOC_SPACE ? "allocs" : "heap";
    delivery.of_allocations = true;
    return deliver(request, &delivery, response);
}

static const struct heap_view live = {HEAP_INUSE_SPACE}, live_with_stats = {HEAP_INUSE_SPACE, true};

int route_profile_heap(struct request *request, struct response *response) {
    return deliver_heap(request, live_with_stats, (struct delivery){0}, response);
}

int route_profile_allocs(struct request *request, struct response *response) {
    struct delivery of_history = {.stem = "allocs", .of_allocations = true};
    if (asks_for_history(&request->params))
        return deliver_history(request, HISTORY_ALLOCS, of_history, response);
    return deliver_heap(request, (struct heap_view){HEAP_ALLOC_SPACE}, (struct delivery){0},
                        response);
}

int route_legacy_heap(struct request *request, struct response *response) {
    static const struct format text = {"heap", ".heap", TYPE_TEXT, .write = heap_text_write};
    return deliver_heap(request, live, (struct delivery){.format = &text}, response);
}

int route_heap_dump(struct request *request, struct response *response) {
    struct delivery delivery = {.filename = "jeprof.heap", .format_name = "jemalloc"};
    return deliver_heap(request, live, delivery, response);
}

int route_heap_mzfg(struct request *request, struct response *response) {
    struct delivery delivery = {.filename = "trace.mzfg", .format_name = "mzfg"};
    return deliver_heap(request, live_with_stats, delivery, response);
}

int route_heap_flame_graph(struct request *request, struct response *response) {
    return deliver_heap(request, live_with_stats, (struct delivery){.format_name = "html"},
                        response);
}

static int collect_peak(struct request *request, const void *unused, struct error *error,
                        struct profile **out) {
    (void)request, (void)unused;
    return heap_profile_peak(error, out);
}

int route_profile_peak(struct request *request, struct response *response) {
    struct delivery delivery = {collect_peak, NULL, "peak", .of_allocations = true};
    return deliver(request, &delivery, response);
}

int route_allocator_stats(struct request *request, struct response *response) {
    bool json = strstr(request->accept, TYPE_JSON) != NULL;
    int r = host->heap_print_stats(json, &response->body);
    if (r == -ENOTSUP)
        return heap_profile_check(&response->error)
                   ?: error_set(&response->error, r,
                                "these are jemalloc's statistics, and the program has another "
                                "allocator; see /memory");
    if (r != 0)
        return r;
    return respond(response, json ? TYPE_JSON : TYPE_TEXT);
}
