/* What stands between the program and libc's functions for locks, only while a capture asks.
 *
 * None of those functions is exported: that would make every lock dearer in every process. A
 * wrapper only reads the lock, and then calls libc's function once, with the program's own
 * arguments. */
#pragma once

#include "abi/sample.h"

/* These three are for our threads, one at a time. */

/* Puts the wrappers in place; a later call adds the imports that the loader has bound since. gil is
 * the address of the GIL, or 0. An error means that some calls pass the wrappers by. */
int locks_watch(uintptr_t gil);
void locks_unwatch(void);

/* The code of one of glibc's functions, whoever stands in front of it. Empty if there is none. */
struct address_range libc_function(const char *name);

/* syscall(SYS_futex, ...), on which the locks of Rust and Abseil are built. Any thread. */
long locks_call_futex(long word, long operation, long value, long timeout, long other, long mask);
