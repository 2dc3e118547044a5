#include "preload/evidence/heap_pace.h"

#include "base/clock.h"

/* A third of the 15% that the profile may be off by; the rest is for delay and for chance. */
#define STEP_DIVISOR 20
#define STEP_MIN ((int64_t)MIB)

/* A heap of a steady size may still come to hold other things. */
#define AGE_MAX (60 * NS_PER_S)

/* What a heap that swings up and down may cost in the long run, and how much can be saved up. */
#define CPU_SHARE_DIVISOR 200
#define BYTES_PER_SECOND ((int64_t)(64 * KIB))
#define INTERVAL_MIN (500 * NS_PER_MS)
#define CREDIT_MAX (30 * NS_PER_S)

int64_t heap_pace_step(const struct heap_pace *pace) {
    return MAX(pace->saved_bytes / STEP_DIVISOR, STEP_MIN);
}

/* Such dumps are as few as the logarithm of the growth, and matter most. */
static bool is_new_high(const struct heap_pace *pace, int64_t bytes) {
    return bytes >= pace->highest_bytes + MAX(pace->highest_bytes / STEP_DIVISOR, STEP_MIN);
}

int64_t heap_pace_due(const struct heap_pace *pace, int64_t bytes, int64_t now) {
    if (pace->saved_ns == 0 || is_new_high(pace, bytes))
        return now;
    bool has_moved = llabs(bytes - pace->saved_bytes) >= heap_pace_step(pace);
    bool is_old = bytes != pace->saved_bytes && now - pace->saved_ns >= AGE_MAX;
    return has_moved || is_old ? MAX(now, pace->paid_until) : NEVER;
}

/* A dump is paid for with the time in which the limits would allow it. */
void heap_pace_note_dump(struct heap_pace *pace, int64_t bytes, struct heap_dump_cost cost,
                         int64_t now) {
    int64_t for_writing = (int64_t)cost.written_bytes * NS_PER_S / BYTES_PER_SECOND;
    int64_t price = MAX(MAX(cost.cpu_ns * CPU_SHARE_DIVISOR, for_writing), INTERVAL_MIN);
    if (is_new_high(pace, bytes))
        pace->highest_bytes = bytes;
    else
        pace->paid_until = MAX(pace->paid_until, now - CREDIT_MAX) + price;
    pace->saved_bytes = bytes;
    pace->saved_ns = now;
}
