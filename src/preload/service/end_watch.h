/* A process ends with its last thread. If the program's last one leaves by an inline system call,
 * none of our code runs on it, and our threads would keep the process alive. So the service thread
 * watches one thread of the program at a time, and ends the process once there is none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* On the main thread, in the constructor or a fork child. Allocates nothing. */
void end_watch_mark_main(void);

/* The rest is for the service thread. */
struct end_watch {
    int fd; /* polls readable when the watched thread has ended; or -1 */
    bool watches_main, main_is_unwatchable;
    int64_t due, interval; /* of the next look, while there is no descriptor */
    int status;            /* of the last thread that was seen to end; or -1 */
};

/* Most children live a millisecond, so the first look can be delayed. */
void end_watch_init(struct end_watch *watch, int64_t delay);

/* When fd is readable or a look is due. True if the process is to end, with watch->status. */
bool end_watch_look(struct end_watch *watch);
