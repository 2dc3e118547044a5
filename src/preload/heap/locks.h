/* Who holds the built-in jemalloc's locks: it takes them through these functions.
 *
 * A signal handler that forks may have interrupted malloc, and must then not wait for its locks.
 * Any thread, inside malloc and fork. */
#pragma once

#include <stdbool.h>

/* Whether the calling thread holds a lock, or is about to. */
bool locks_are_held_here(void);

/* On a thread of ours, before it first allocates. */
void locks_note_own_thread(void);

/* Waits until each of our threads holds no lock or waits for one, and keeps them so. */
void locks_stop_own_threads(void);
void locks_resume_own_threads(void);

/* In a fork child. `were_all_taken` if jemalloc's handlers took them all, and then made them anew.
 */
void locks_after_fork(bool were_all_taken);

/* In a fork child: whether a thread of ours was in the middle of something in jemalloc. */
bool locks_were_abandoned(void);
