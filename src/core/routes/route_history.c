/* /history: the series of CPU and memory, for charts. */
#include "abi/host.h"
#include "base/clock.h"
#include "base/json_writer.h"
#include "core/routes/from_history.h"
#include "core/routes/handlers.h"

/* The points from first to last, each of which has one before it. */
struct series {
    const struct history_point *first, *last;
    int64_t to_real_ns;
};

#define FOREACH_POINT(point, series)                                                               \
    for (const struct history_point *point = (series)->first; point <= (series)->last; point++)

/* From the first point after the range's start to the first at or after its end. */
static struct series choose(const struct history_point *points, size_t count,
                            const struct held_range *range) {
    struct series series = {points + 1, points + count - 1, range->to_real_ns};
    while (series.first < series.last && series.first->time_ns <= range->from_ns)
        series.first++;
    while (series.last > series.first && series.last[-1].time_ns >= range->to_ns)
        series.last--;
    return series;
}

static int64_t per_second(int64_t growth, const struct history_point *point) {
    int64_t elapsed_ns = MAX(point->time_ns - point[-1].time_ns, 1);
    return (int64_t)((double)MAX(growth, 0) * NS_PER_S / (double)elapsed_ns);
}

static void write_series(struct json_writer *json, const struct series *series, bool has_allocs) {
    json_begin_array(json, "time");
    FOREACH_POINT(point, series) {
        json_write_seconds(json, NULL, point->time_ns + series->to_real_ns);
    }
    json_end_array(json);
    json_begin_array(json, "cpu_cores");
    FOREACH_POINT(point, series) {
        json_write_seconds(json, NULL, per_second(point->cpu_ns - point[-1].cpu_ns, point));
    }
    json_end_array(json);
    json_begin_array(json, "resident_bytes");
    FOREACH_POINT(point, series) {
        json_write_number_or_null(json, NULL, point->resident_bytes >= 0, point->resident_bytes);
    }
    json_end_array(json);
    json_begin_array(json, "heap_bytes");
    FOREACH_POINT(point, series) {
        json_write_number_or_null(json, NULL, point->heap_bytes >= 0, point->heap_bytes);
    }
    json_end_array(json);
    json_begin_array(json, "allocated_bytes_per_second");
    FOREACH_POINT(point, series) {
        int64_t rate = per_second(point->allocated_bytes - point[-1].allocated_bytes, point);
        json_write_number_or_null(json, NULL, has_allocs, rate);
    }
    json_end_array(json);
}

static void write_parts(struct json_writer *json, const struct history_status *status,
                        int64_t to_real_ns) {
    static const char *const names[] = {
        [HISTORY_CPU] = "cpu", [HISTORY_ALLOCS] = "allocs", [HISTORY_WALL] = "wall"};
    json_begin_object(json, "profiles");
    for (size_t i = 0; i < HISTORY_PART_COUNT; i++) {
        const struct history_part_status *part = &status->parts[i];
        json_begin_object(json, names[i]);
        json_write_text(json, "unavailable", part->unavailable);
        if (part->unavailable)
            json_write_text(json, "from", NULL);
        else
            json_write_seconds(json, "from", part->held_since + to_real_ns);
        json_write_bool(json, "shortened", part->shortened);
        json_end_object(json);
    }
    json_end_object(json);
}

int route_history(struct request *request, struct response *response) {
    struct error *error = &response->error;
    struct history_status status;
    host->history_get_status(&status);
    if (status.unavailable)
        return error_set(error, -ENOTSUP, "there is no history: %s", status.unavailable);

    struct time_range asked = {0, INT64_MAX};
    struct held_range range = {0};
    int64_t held_since = MAX(status.started_ns, clock_ns(HISTORY_CLOCK) - status.window_ns);
    _cleanup_(freep) struct history_point *points = NULL;
    size_t count = 0;
    int r =
        asks_for_history(&request->params) ? read_time_range(&request->params, error, &asked) : 0;
    if (r == 0)
        r = history_clip(asked, held_since, error, &range) ?: history_get_points(&points, &count);
    if (r < 0)
        return r;

    struct series series = choose(points, count, &range);
    struct json_writer json = {.out = &response->body};
    json_begin_object(&json, NULL);
    json_write_number(&json, "pid", getpid());
    json_write_seconds(&json, "window_seconds", status.window_ns);
    json_write_seconds(&json, "from", range.from_ns + range.to_real_ns);
    json_write_seconds(&json, "to", range.to_ns + range.to_real_ns);
    write_parts(&json, &status, range.to_real_ns);
    write_series(&json, &series, !status.parts[HISTORY_ALLOCS].unavailable);
    json_end_object(&json);
    return respond_json(response);
}
