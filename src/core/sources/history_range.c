#include "core/sources/history_range.h"

#include "abi/host.h"
#include "base/clock.h"
#include "base/time_text.h"

int history_clip(struct time_range asked, int64_t held_since, struct error *error,
                 struct held_range *held) {
    int64_t now = clock_ns(HISTORY_CLOCK), to_real = clock_ns(CLOCK_REALTIME) - now;
    int64_t from = add_saturated(asked.from_ns, -to_real);
    int64_t to = add_saturated(asked.to_ns, -to_real);
    if (to <= held_since || from >= now)
        return error_set(error, -EINVAL,
                         "the history has nothing of that range; it holds %s to %s "
                         "(from=%lld&to=%lld)",
                         time_text(held_since + to_real).text, time_text(now + to_real).text,
                         (long long)((held_since + to_real) / NS_PER_S + 1),
                         (long long)((now + to_real) / NS_PER_S));
    *held = (struct held_range){MAX(from, held_since), MIN(to, now), to_real};
    held->missing_before_ns = held->from_ns - from;
    held->missing_after_ns = to - held->to_ns;
    return 0;
}

int history_get_points(struct history_point **points, size_t *count) {
    *points = malloc((HISTORY_POINTS_MAX + 1) * sizeof **points);
    if (!*points)
        return -ENOMEM;
    *count = host->history_get_points(*points);
    return 0;
}
