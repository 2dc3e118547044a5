/* The profiler's threads: every signal blocked, the C locale, and out of every profile. */
#pragma once

#include <pthread.h>

#include "abi/sample.h"
#include "base/sys.h"

extern THREAD_LOCAL bool is_own_thread;

/* As pthread_create(), for libraries that run on our threads; joinable. */
int own_thread_create(pthread_t *thread, void *(*run)(void *), void *argument);

/* Detached. Returns 0 or a negative errno. */
int own_thread_spawn(const char *name, void *(*run)(void *), void *argument);

/* Where each of them starts. */
void *own_thread_main(void *argument);

/* Room for the core's thread-local variables; NULL on the program's threads. */
char *own_thread_variables(void);

/* Gives the calling thread, and those that it starts, descriptors of their own. */
int own_thread_isolate(void);

size_t own_threads_list(struct own_thread_info threads[OWN_THREADS_MAX]);

/* The CPU time of all that there ever were. */
int64_t own_threads_cpu_ns(void);

/* Whether the kernel had let go of every one by the deadline. */
bool own_threads_wait_gone(int64_t deadline);

void own_threads_after_fork(void);
