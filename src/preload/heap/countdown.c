#include "preload/heap/countdown.h"

#include "base/hash.h"
#include "preload/heap/maths.h"
#include "preload/sampler/threads.h"

THREAD_LOCAL size_t countdown_bytes;
static THREAD_LOCAL uint64_t random_state; /* 0 until the thread's first allocation */

static double mean_interval = 1;
static _Atomic uint64_t next_seed;
static atomic_bool sampling;

void countdown_init(uint64_t sample_bytes) {
    mean_interval = (double)sample_bytes;
    next_seed = (uint64_t)sys_clock_ns(CLOCK_MONOTONIC);
}

static void draw_interval(void) {
    uint64_t random = hash_mix(hash_mix(0, ++random_state), 0);
    double uniform = (double)((random >> 11) + 1) * 0x1p-53;
    countdown_bytes = (size_t)(-maths_log(uniform) * mean_interval);
}

bool countdown_chooses_part(size_t size, size_t part) {
    /* A thread starts with a count of 0, which would choose its first allocation every time. */
    if (random_state == 0) {
        random_state = hash_mix(0, ++next_seed);
        draw_interval();
    }
    if (countdown_passes(size))
        return false;
    bool is_in_part = countdown_bytes < part;
    draw_interval();
    return is_in_part && sampling && !working_for_us;
}

double countdown_weight(size_t size) {
    return 1 / (1 - maths_exp(-(double)size / mean_interval));
}

void countdown_set_sampling(bool on) {
    sampling = on;
}

bool countdown_is_sampling(void) {
    return sampling;
}

/* Workers that do the same work would otherwise sample the same blocks. */
void countdown_after_fork(void) {
    next_seed = hash_mix(next_seed, sys_getpid());
    random_state = 0;
    countdown_bytes = 0;
}
