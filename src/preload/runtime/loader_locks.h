/* The loader's two locks: the main one, held during dlopen() and its constructors, and the one on
 * the list of objects, held during a callback of dl_iterate_phdr(). A program may exit, fork or
 * load a library while it holds either, and must not wait then for a thread of ours that wants it.
 *
 * glibc has no interface to them, so they are recognised by their behaviour. If they are not found,
 * these functions do nothing. Any thread; they allocate nothing. */
#pragma once

#include <stdbool.h>

/* Once, in the constructor. */
void loader_locks_find(void);

/* Takes both or neither, without waiting. A dlopen() with both in hand cannot deadlock with one
 * that the program makes in a callback, which takes them in the opposite order. */
bool loader_locks_try(void);
void loader_locks_release(void);

/* The same for the list's lock alone, which is enough to read the list. */
bool loader_list_try(void);
void loader_list_release(void);

/* Around a wait for our threads. If the caller is in a callback, they may read the list meanwhile,
 * though nobody can change it. loader_list_lend() returns what loader_list_reclaim() takes. */
unsigned loader_list_lend(void);
void loader_list_reclaim(unsigned depth);

/* For calls of the program that would not need the list's lock without us. A callback may hold it
 * while it waits for the caller, and a fork may have left it locked, so these two give up. */
bool loader_list_try_patiently(void);

/* Makes the call while nobody can change the list. It always makes it. */
struct steady_call {
    void (*function)(void *context);
    void *context;
};
void loader_list_hold_steady(struct steady_call call);

/* Whether the caller is in a callback. */
bool loader_list_is_mine(void);

/* In the child of such a caller, whose new thread id would leave the list locked for ever. */
void loader_list_inherit(void);
