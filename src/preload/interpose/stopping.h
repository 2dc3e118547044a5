/* Stopping for good, in this process and the programs that it starts, before a sandbox in which
 * our system calls could kill it. The program's threads; errno is kept. */
#pragma once

void stop_for_good(const char *cause, const char *detail);

/* Comes first if the library has not started. Does as much of the start as it takes to tell the
 * user and the children that there is none. */
void stop_before_start(void);

/* Instead, where process_is_copy(). It takes no lock, as the holder may be gone. */
void stop_in_copy(void);
