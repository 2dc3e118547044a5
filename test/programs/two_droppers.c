/* Two threads give up a privilege at once, one of them in a constructor and so with the loader's
 * lock. The argument is this file, built with -DPLUGIN. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/prctl.h>

#include "common.h"

#ifdef PLUGIN
extern atomic_bool is_loading;

__attribute__((constructor)) static void drop(void) {
    is_loading = true;
    usleep(500000);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
}
#else
atomic_bool is_loading;

static void *load(void *path) {
    return dlopen(path, RTLD_NOW);
}

int main(int argc, char **argv) {
    CHECK(argc == 2 && prctl(PR_SET_KEEPCAPS, 0, 0, 0, 0) == 0);
    pthread_t thread = start_thread(load, argv[1]);
    while (!is_loading)
        usleep(1000);
    CHECK(prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) == 0);
    CHECK(join_thread(thread));
    puts("done");
    fflush(stdout);
    return getchar() != EOF;
}
#endif
