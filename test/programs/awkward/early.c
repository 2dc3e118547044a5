/* A library whose constructor runs before profhttp's, and before the first allocation. Its fork
 * handlers allocate, and start a thread in the child. */
#include "../common.h"

pthread_t early_thread;

static void allocate(void) {
    free(escape(malloc(1 << 20)));
}

static void *rest(void *unused) {
    usleep(20000);
    return unused;
}

static void restart_thread(void) {
    allocate();
    early_thread = start_thread(rest, NULL);
}

__attribute__((constructor)) static void register_handlers(void) {
    CHECK(pthread_atfork(allocate, allocate, restart_thread) == 0);
}
