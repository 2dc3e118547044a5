/* Keeps the program's signal handlers from running in the middle of a fork. Safe anywhere.
 *
 * Because of our thread, libc and the allocator take locks there that a program with one thread
 * never meets. A handler that allocated or called exit() would wait for them for ever, and one that
 * jumped away would leave them held.
 *
 * A program with more threads has those locks anyway, and nothing is held for it: its collector may
 * have stopped the holder of one with a signal, and be waiting to stop the thread that forks. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* Until this is called, nothing is held. */
void fork_signals_start(void);
bool fork_signals_are_on(void);

/* Before a seccomp filter, or with NULL before strict mode: stops if it forbids our calls. */
void fork_signals_mind_filter(const struct sock_fprog *filter);

/* A release follows each hold, in both processes. They may nest. */
void fork_signals_hold(void);
void fork_signals_release(void);
