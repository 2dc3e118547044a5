/* Prints the nanoseconds that an anonymous mmap and its munmap take, 25 frames deep.
 *
 *   maps PAIRS
 *
 * It keeps 256 mappings of 64 KiB, replaces them in turn, and touches none. */
#include <sys/mman.h>

#include "common.h"

#define KEPT 256
#define SIZE (64 << 10)
#define DEPTH 25

FRAME static void replace_mappings(int frames, long pairs) {
    static void *kept[KEPT];
    if (frames > 1) {
        replace_mappings(frames - 1, pairs);
        return;
    }
    for (long i = 0; i < pairs; i++) {
        CHECK(!kept[i % KEPT] || munmap(kept[i % KEPT], SIZE) == 0);
        kept[i % KEPT] =
            mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(kept[i % KEPT] != MAP_FAILED);
    }
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    long pairs = strtol(argv[1], NULL, 10);
    double start = seconds_of(CLOCK_THREAD_CPUTIME_ID);
    replace_mappings(DEPTH - 4, pairs);
    printf("%.2f\n", (seconds_of(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / (double)pairs);
    return 0;
}
