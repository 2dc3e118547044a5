/* Following the program's threads from their start to their end. */
#pragma once

#include <stdbool.h>

/* On the main thread, in the constructor. */
int program_threads_init(void);
void program_threads_after_fork(void);

bool program_threads_are_many(void);

/* For a thread that ends by the system call, which runs no destructor. */
void program_thread_ends(void);
