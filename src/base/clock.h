/* Time in nanoseconds. Safe anywhere. */
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)
#define NEVER INT64_MAX

/* -1 if the clock does not exist, as for a thread that has ended. */
static inline int64_t clock_ns(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) < 0 ? -1 : time.tv_sec * NS_PER_S + time.tv_nsec;
}

static inline int64_t now_ns(void) {
    return clock_ns(CLOCK_MONOTONIC);
}

static inline struct timespec timespec_from_ns(int64_t ns) {
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

/* A timeout for poll() that ends at the deadline. */
static inline int ms_until(int64_t deadline) {
    if (deadline == NEVER)
        return -1;
    int64_t ms = (deadline - now_ns() + NS_PER_MS - 1) / NS_PER_MS;
    if (ms < 0)
        return 0;
    return ms > INT32_MAX ? INT32_MAX : (int)ms;
}
