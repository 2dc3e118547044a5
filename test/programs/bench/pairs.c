/* Prints the nanoseconds that a malloc and its free take, 25 frames deep.
 *
 *   pairs THREADS PAIRS [MIB]
 *
 * Each thread keeps 256 blocks of 16 to 1,024 bytes, and replaces them in turn. With MIB, it
 * first fills the heap with such blocks, each MiB from a stack of its own. It then prints "ready",
 * and waits for its input to end. */
#include "common.h"

#include <stdbool.h>
#include <stdint.h>

#define BLOCKS 256
#define DEPTH 25

static long pairs;

static inline size_t next_size(uint64_t *random) {
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    return 16 + ((*random >> 32) * 1009 >> 32);
}

/* Two call sites, so that each bit of the path changes the stack. */
FRAME static void keep_mebibyte(long path, uint64_t *random) {
    if (path == 0)
        for (size_t kept = 0, size; kept < 1 << 20; kept += size) {
            size = next_size(random);
            escape(memset(escape(malloc(size)), 1, size));
        }
    else if (path % 2)
        keep_mebibyte(path / 2, random), escape(NULL);
    else
        keep_mebibyte(path / 2, random), escape(&path);
}

static void fill_heap_and_wait(long mebibytes) {
    uint64_t random = 1;
    for (long path = 0; path < mebibytes; path++)
        keep_mebibyte(path, &random);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}

FRAME static void replace_blocks(void) {
    void *volatile blocks[BLOCKS] = {0};
    uint64_t random = 1;
    for (long i = 0; i < pairs; i++) {
        size_t size = next_size(&random);
        free(blocks[i % BLOCKS]);
        blocks[i % BLOCKS] = malloc(size);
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
    CHECK(argc == 3 || argc == 4);
    if (argc == 4)
        fill_heap_and_wait(strtol(argv[3], NULL, 10));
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
