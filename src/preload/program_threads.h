/* Following the program's threads from their start to their end. */
#pragma once

/* On the main thread, in the constructor. */
int program_threads_init(void);
void program_threads_after_fork(void);
