#include "preload/runtime/errands.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/sys.h"

#define PATIENCE (1 * NS_PER_S)

static atomic_int of_all_threads;
static THREAD_LOCAL int of_this_thread;

void errand_begin(void) {
    of_this_thread++;
    of_all_threads++;
}

void errand_end(void) {
    if (of_this_thread == 0)
        return;
    of_this_thread--;
    of_all_threads--;
}

void errands_await(void) {
    /* Or two threads with a filter each would wait for one another. */
    while (of_this_thread > 0)
        errand_end();
    for (int64_t end = now_ns() + PATIENCE; of_all_threads > 0 && now_ns() < end;)
        sleep_ns(NS_PER_MS);
}

void errands_after_fork(void) {
    of_all_threads = of_this_thread;
}
