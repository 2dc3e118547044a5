/* pthread_getspecific() for any thread. Interpreters keep each thread's state under a key. */
#pragma once

#include "preload/interpreter/interpreter.h"

/* Learns where glibc keeps the values. Once, outside handlers. */
void thread_keys_prepare(void);

/* The value for the thread that is being read, or 0. It may be left from a key that was deleted.
 * Safe in a signal handler. */
uintptr_t thread_key_value(struct reading *reading, unsigned key);
