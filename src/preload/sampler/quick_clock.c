#include "preload/sampler/quick_clock.h"

#include "base/clock.h"
#include "base/dynsym.h"

/* libc's own: another library may stand in front of that, and take locks there. */
static int (*libcs)(clockid_t clock, struct timespec *time);

void quick_clock_start(void) {
    libcs = dynsym_address(dynsym_libc(), "clock_gettime");
}

_hot_ int64_t quick_clock_ns(clockid_t clock) {
    struct timespec time = {0};
    if (!libcs)
        return sys_clock_ns(clock);
    libcs(clock, &time);
    return time.tv_sec * NS_PER_S + time.tv_nsec;
}
