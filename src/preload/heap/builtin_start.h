/* Starting the jemalloc inside the library: at once, or when it is first needed. */
#pragma once

#include <stdatomic.h>

#include "preload/heap/allocator.h"

/* Smaller requests go straight to jemalloc. 0 until it has started. */
extern __attribute__((visibility("hidden"))) _Atomic size_t builtin_direct_limit;

/* Inside the first allocation. False if jemalloc cannot start. */
bool builtin_prepare(bool active, struct jemalloc *jemalloc);

/* The same, if it is to serve only our threads (separate.h). It starts when they first need it. */
bool builtin_prepare_for_our_threads(void);

/* The rest is for any thread, also inside malloc. */

bool builtin_is_put_off(void);
bool builtin_has_failed(void);

/* Starts it if that was put off. False if it has failed, as under a new limit on memory. */
bool builtin_start(void);

/* Before a change after which it could not start as well: a sandbox, or a second thread. */
static inline void builtin_start_ahead(void) {
    if (allocator_choice.jemalloc.is_builtin)
        builtin_start();
}
