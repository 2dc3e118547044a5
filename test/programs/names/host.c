/* Spins in a library, or with no argument in the vdso. Prints "ready" first.
 *
 *   host [LIBRARY] */
#include "common.h"

#include <dlfcn.h>

FRAME static void read_clock(void) {
    seconds_of(CLOCK_MONOTONIC);
}

int main(int argc, char **argv) {
    void (*work)(void) = read_clock;
    if (argc > 1) {
        void *library = dlopen(argv[1], RTLD_NOW);
        CHECK(library);
        work = (void (*)(void))dlsym(library, "plugin_work");
        CHECK(work);
    }
    puts("ready");
    fflush(stdout);
    for (;;)
        work();
}
