/* Descends so many frames. There it keeps 64 MiB, prints "ready", and computes or
 * sleeps. Each frame has PADDING more bytes.
 *
 *   deep FRAMES [sleep] */
#include "common.h"

#include <stdbool.h>

#ifndef PADDING
#define PADDING 1
#endif

static void *volatile kept;
static bool sleeps;

FRAME static void at_bottom(void) {
    for (int i = 0; i < 1024; i++)
        kept = malloc((size_t)64 * 1024);
    puts("ready");
    fflush(stdout);
    while (sleeps)
        pause();
    while (kept)
        BURN(0.01);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME static void descend(long frames) {
    volatile char padding[PADDING];
    padding[0] = 0;
    if (frames > padding[0])
        descend(frames - 1);
    else
        at_bottom();
    kept = NULL;
}

int main(int argc, char **argv) {
    CHECK(argc >= 2);
    sleeps = argc > 2;
    descend(strtol(argv[1], NULL, 10));
}
