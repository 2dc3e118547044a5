/* Loading the core, which waits until something needs it: most processes never do. */
#pragma once

#include "abi/host.h"
#include "base/error.h"

/* Notes where the core is, before the program can change directory. Returns the library's own
 * absolute path. */
const char *core_locate(void);

/* Any thread, outside handlers. NULL, with the reason, if it cannot be loaded. */
const struct core *core_load(struct error *error);

/* The core, if it is loaded and the caller is one of our threads; else NULL. Safe anywhere. */
const struct core *core_for_own_thread(void);

/* Before the program gives up access to files. */
void core_load_ahead(void);

/* glibc leaves a child the lock on its list of objects as it was, which is for ever if another
 * thread held it. */
void core_after_fork(bool had_other_threads);
