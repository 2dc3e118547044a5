/* Every object that the process has had loaded, and the guard against dlclose. abi/frame.h says how
 * a frame tells the objects apart that were loaded at one address. */
#pragma once

#include <stdatomic.h>

#include "abi/frame.h"

/* The bounds of this library's code, which the linker sets. */
extern __attribute__((visibility("hidden"))) const char __ehdr_start[], __etext[];
#define OWN_CODE_START ((uintptr_t)__ehdr_start)
#define OWN_CODE_END ((uintptr_t)__etext)

/* Brings the list up to date and returns it, oldest first. It only grows, and entries never move.
 * Takes the loader's lock: not for signal handlers. */
size_t modules_update(const struct module **modules);

/* Around dlclose, on the program's threads. Between the two, update both before it and after. */
void modules_before_unload(void);
void modules_after_unload(void);

void modules_after_fork(void);

/* The rest is safe in a signal handler. Between these two calls no unloading starts.
 * modules_pin() returns false if one is already under way. */
bool modules_pin(void);
void modules_unpin(void);

struct dl_find_object;

/* The tag for an address in the object, which is NULL if there is none. */
uint16_t modules_tag(uintptr_t address, const struct dl_find_object *object);
