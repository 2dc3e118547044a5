/* Making libc's own symbols lead to our interposers, for code that looks in libc before it looks in
 * us: through a handle, by version, with RTLD_NEXT, or from a library loaded with RTLD_DEEPBIND.
 * Such code would hand the blocks of strdup(), which are ours, to glibc's free(). */
#pragma once

#include <stdbool.h>

/* Rewrites libc's table of dynamic symbols in memory, once. That copies some twenty pages, so it
 * waits for the first look-up that needs it. May run wherever dlsym() may. */
void redirect_libc(void);

/* Whether the system did not let us write to that table. */
bool redirect_was_refused(void);

/* As redirect_libc(), for a library that the loader binds by itself. Warns if it is refused. */
void redirect_for_deep_binding(void);

/* Whether our function of this name may stand in for libc's. It may not if a library between us and
 * libc wraps it too: we call that wrapper, which looks for libc's and must not find us again. For
 * the malloc family, it may if our jemalloc serves the program, or we sample in front of glibc's.
 * Safe anywhere after start-up. */
bool redirect_is_safe(const char *name);

void redirect_after_fork(void);
