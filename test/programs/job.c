/* A job that ends: uses the CPU, keeps memory, and prints "done".
 *
 *   job SECONDS [MIB] */
#include "common.h"

FRAME static void crunch(double seconds) {
    BURN(seconds);
}

/* From two call sites, since pprof and jeprof drop a caller that all samples share. */
FRAME static void work(double seconds) {
    crunch(seconds / 2);
    crunch(seconds / 2);
}

FRAME static void hoard(long mib) {
    for (long i = 0; i < mib * 256; i++)
        CHECK(escape(malloc(4096)));
}

int main(int argc, char **argv) {
    CHECK(argc > 1);
    hoard(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
    work(strtod(argv[1], NULL));
    puts("done");
    return 0;
}
