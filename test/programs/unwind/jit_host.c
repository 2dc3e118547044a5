/* Usage: jit_host ROUNDS section|single|careless LIBRARY...
 * Loads the builds of jit.cc privately, and runs each of them. */
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    int (*runs[8])(int, bool, bool) = {0};
    for (int i = 3; i < argc; i++)
        runs[i - 3] = dlsym(dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), "jit_run");
    puts("ready");
    fflush(stdout);
    for (int i = 0; runs[i]; i++)
        printf("caught %d\n", runs[i]((int)strtol(argv[1], NULL, 10), !strcmp(argv[2], "single"),
                                      !strcmp(argv[2], "careless")));
    printf("error: %s\n", dlerror() ?: "none");
    return 0;
}
