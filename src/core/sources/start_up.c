#include "core/sources/start_up.h"

#include "abi/host.h"
#include "base/file.h"
#include "core/collect/collector.h"

/* What the loader may take before our constructor. Any more was used before an exec. */
#define LOADING_MAX (5 * NS_PER_MS)

int64_t start_up_cpu_ns(int64_t late_ns) {
    HOLD(&collector.lock);
    int64_t age = now_ns() - host->start_ns();
    /* One that joins for a second time, as after setuid, has answered for its start. */
    return age < late_ns && collector.started == 0 ? MIN(program_cpu_ns(), age + LOADING_MAX) : 0;
}

int start_up_add(struct profile *profile, int64_t ns) {
    if (ns <= 0)
        return 0;
    /* Rounded at random, since it is mostly less than one period. */
    uint64_t random;
    random_bytes(&random, sizeof random);
    int64_t count = (ns + (int64_t)(random % profile->period)) / profile->period;
    if (count > 0) {
        uint32_t frame = profile_named_location(profile, FRAME_START_UP);
        profile_add_sample(profile, &frame, 1, NULL, 0,
                           (int64_t[]){count, count * profile->period});
    }
    return profile_status(profile);
}
