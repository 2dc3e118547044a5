/* Keeps two cores busy until it is killed, with many threads or many stacks. Prints "ready" first.
 *
 *   crowd THREADS STACKS [SLEEPERS]
 *
 * The threads take turns, two at a time, so that the library's own get to run. The sleepers are
 * more threads, which never wake. */
#include "common.h"

#include <semaphore.h>

#define DEPTH 20

static sem_t turns;
static long stacks;

FRAME static void left(long path, int depth);
FRAME static void right(long path, int depth);

#define BRANCH(path, depth)                                                                        \
    if ((depth) == 0)                                                                              \
        for (volatile int spin = 0; spin < 20000; spin++)                                          \
            continue;                                                                              \
    else                                                                                           \
        ((path) % 2 ? left : right)((path) / 2, (depth)-1)

FRAME static void left(long path, int depth) {
    BRANCH(path, depth);
}

FRAME static void right(long path, int depth) {
    BRANCH(path, depth);
}

static void *work(void *unused) {
    for (;;) {
        sem_wait(&turns);
        for (int i = 0; i < 200; i++)
            left(random() % stacks, DEPTH);
        sem_post(&turns);
        usleep(1);
    }
    return unused;
}

static void *sleep_forever(void *unused) {
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv) {
    CHECK((argc == 3 || argc == 4) && sem_init(&turns, 0, 2) == 0);
    stacks = strtol(argv[2], NULL, 10);
    for (long sleepers = argc == 4 ? strtol(argv[3], NULL, 10) : 0; sleepers > 0; sleepers--)
        start_thread(sleep_forever, NULL);
    for (long threads = strtol(argv[1], NULL, 10); threads > 0; threads--)
        start_thread(work, NULL);
    puts("ready");
    fflush(stdout);
    pause();
    return 0;
}
