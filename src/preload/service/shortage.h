/* Our threads count against the program's limit on processes. When the program runs short, they
 * give way: first those of the tree's other processes, and last those of the port's owner.
 * On the program's threads, also in their handlers. Keeps errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of one call of the program's; it starts zeroed. */
struct shortage {
    int64_t since, pause;
};

/* After the call failed with EAGAIN. Makes room, waits a moment, and says whether to try again. */
bool shortage_make_room(struct shortage *shortage);

/* The line for stderr, once in a process. Also on our threads. */
void shortage_announce(void);
