/* Forking in a signal handler that has interrupted glibc's malloc.
 *
 * A program of one thread may do that, as glibc then takes no locks. Our thread makes it take them,
 * so fork() would wait for ever for the one that the caller holds. _Fork() takes none, but runs no
 * fork handlers either, so we keep a list of those. The program's threads, also in handlers. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Called as pthread_atfork() is, and after dlclose(). */
void bare_fork_add_handlers(void (*prepare)(void), void (*parent)(void), void (*child)(void));
void bare_fork_forget_unloaded(void);

bool bare_fork_is_needed(void);

/* As fork(), with the fork handlers but without glibc's locks. */
pid_t bare_fork(void);
