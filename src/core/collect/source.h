/* All that the collector knows of a kind of capture. Each kind in settings/kinds.h has one. */
#pragma once

#include "core/collect/event.h"

struct report;

struct value_name {
    const char *type, *unit;
};

enum weighing {
    /* Events weigh nanoseconds, and a capture counts whole periods of its own. */
    WEIGH_TIME,
    /* One event in `period` is seen, and stands for that many of its weight. */
    WEIGH_ONE_IN_PERIOD,
    /* Events bring their own count and weight. The period is only the source's concern. */
    WEIGH_AS_GIVEN,
};

struct source {
    /* The two values of a sample, and the unit of the period. */
    struct value_name count, amount, period;
    const char *default_type; /* NULL for the amount */
    enum weighing weighing;
    bool keeps_own_frames; /* frames of the preload are part of the answer */

    /* The rest is optional. The collector's lock is held, except for describe. */

    /* Asks of the sampler what a capture of that period needs. */
    void (*request_rates)(int64_t period, struct sampler_rates *rates);
    /* Told the shortest period of its running captures at each start and end; 0 for none. */
    int (*configure)(int64_t period);
    /* These three are called only while a capture of the kind runs. tend() does periodic work, and
     * returns when it is next due. flush() emits all that has happened up to now. observe() sees
     * every event of every kind. */
    int64_t (*tend)(int64_t now);
    void (*flush)(void);
    void (*observe)(const struct event *event);
    /* Gets the ring's samples of its kind, which are then not emitted as they are. */
    void (*receive)(const struct raw_sample *sample, const struct origin *origin);
    /* Adds what only this kind can say of a profile. */
    void (*describe)(struct report *report);
};

/* Lowers a period of which 0 means none. */
static inline void shorten_period(int64_t *period, int64_t wanted) {
    *period = *period == 0 ? wanted : MIN(*period, wanted);
}
