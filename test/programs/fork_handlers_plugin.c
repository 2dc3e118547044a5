/* A library that registers fork handlers, which must not run once it is unloaded. */
#include <pthread.h>
#include <stdlib.h>

static void fail(void) {
    abort();
}

__attribute__((constructor)) static void start(void) {
    pthread_atfork(fail, fail, fail);
}
