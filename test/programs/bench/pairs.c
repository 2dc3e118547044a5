/* Prints the nanoseconds that a malloc and its free take, 25 frames deep.
 *
 *   pairs THREADS PAIRS
 *
 * Each thread keeps 256 blocks of 16 to 1,024 bytes, and replaces them in turn. */
#include "common.h"

#include <stdbool.h>
#include <stdint.h>

#define BLOCKS 256
#define DEPTH 25

static long pairs;

FRAME static void replace_blocks(void) {
    void *volatile blocks[BLOCKS] = {0};
    uint64_t random = 1;
    for (long i = 0; i < pairs; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        free(blocks[i % BLOCKS]);
        blocks[i % BLOCKS] = malloc(16 + ((random >> 32) * 1009 >> 32));
        *(volatile char *)blocks[i % BLOCKS] = 1;
    }
}

FRAME static void descend(int frames) {
    if (frames > 1)
        descend(frames - 1);
    else
        replace_blocks();
}

static void *work(void *seconds) {
    double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
    descend(DEPTH - 4);
    *(double *)seconds = seconds_of(CLOCK_THREAD_CPUTIME_ID) - start;
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    bool two = argv[1][0] == '2';
    double seconds[2] = {0};
    pairs = strtol(argv[2], NULL, 10);
    pthread_t other = two ? start_thread(work, &seconds[1]) : 0;
    work(&seconds[0]);
    if (two)
        join_thread(other);
    printf("%.2f\n", (seconds[0] + seconds[1]) * 1e9 / (double)pairs / (two ? 2 : 1));
    return 0;
}
