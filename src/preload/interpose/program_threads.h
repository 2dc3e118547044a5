/* Following the program's threads from their start to their end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* On the main thread, in the constructor. */
int program_threads_init(void);
void program_threads_after_fork(void);

bool program_threads_are_many(void);

/* Also true once a thread has started before our constructor, as we never learn of its end. */
bool program_threads_may_be_many(void);

/* On a new thread that glibc has started by itself. */
void program_thread_arrives(size_t stack_size);

/* For a thread that ends by the system call, which runs no destructor. */
void program_thread_ends(void);
