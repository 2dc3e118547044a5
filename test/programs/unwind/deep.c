/* Descends so many frames. There it keeps 64 MiB, prints "ready", and computes.
 *
 *   deep FRAMES */
#include "common.h"

static void *volatile kept;

FRAME static void at_bottom(void) {
    for (int i = 0; i < 1024; i++)
        kept = malloc((size_t)64 * 1024);
    puts("ready");
    fflush(stdout);
    while (kept)
        BURN(0.01);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME static void descend(long frames) {
    if (frames > 0)
        descend(frames - 1);
    else
        at_bottom();
    kept = NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    descend(strtol(argv[1], NULL, 10));
}
