/* usage: lock_pairs mutex|rwlock PAIRS
 *
 * For each line of input, prints the nanoseconds that an uncontended lock and its unlock take: the
 * least of many batches, which is what the machine's other work leaves alone. */
#include "common.h"

#define BATCH 20000

static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock;

/* glibc leaves out the atomic instructions in a process that never had a second thread. */
static void *idle(void *unused) {
    pause();
    return unused;
}

FRAME static void use_mutex(void) {
    for (int i = 0; i < BATCH; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
}

FRAME static void use_rwlock(void) {
    for (int i = 0; i < BATCH; i++) {
        pthread_rwlock_rdlock(&rwlock);
        pthread_rwlock_unlock(&rwlock);
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    void (*use)(void) = strcmp(argv[1], "mutex") == 0 ? use_mutex : use_rwlock;
    start_thread(idle, NULL);
    setlinebuf(stdout);
    while (getchar() == '\n') {
        double least = 1e9;
        for (long left = strtol(argv[2], NULL, 10); left > 0; left -= BATCH) {
            double start = seconds_of(CLOCK_MONOTONIC);
            use();
            double seconds = seconds_of(CLOCK_MONOTONIC) - start;
            least = seconds < least ? seconds : least;
        }
        printf("%.3f\n", least * 1e9 / BATCH);
    }
    return 0;
}
