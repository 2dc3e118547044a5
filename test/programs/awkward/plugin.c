/* A library for loader.c. FRAME_BYTES varies its unwind rules from one build to the next. */
#include "../common.h"

#ifndef FRAME_BYTES
#define FRAME_BYTES 16
#endif

static __thread char per_thread[4096];

void plugin_work(void) {
    char frame[FRAME_BYTES];
    escape(frame);
    escape(per_thread);
    free(escape(malloc(1 << 18)));
    SPIN(300000);
}

/* Under RTLD_DEEPBIND this `free` is libc's, while strdup allocates with the process's malloc. */
void plugin_free_from_libc(void) {
    free(escape(strdup(escape("borrowed"))));
}
