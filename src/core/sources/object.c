/* Captures of allocations by their number. Their events are one allocation in every period. */
#include "core/sources/sources.h"

static void request_rates(int64_t period, struct sampler_rates *rates) {
    rates->object_interval = (uint32_t)period;
}

const struct source object_source = {
    .count = {"alloc_objects", "count"},
    .amount = {"alloc_space", "bytes"},
    .period = {"allocations", "count"},
    .default_type = "alloc_objects",
    .weighing = WEIGH_ONE_IN_PERIOD,
    .request_rates = request_rates,
};
