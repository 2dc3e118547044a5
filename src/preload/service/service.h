/* The service thread: the one thread that an idle profiler has. It holds the port or the link to
 * the port's owner, and loads and starts the core when there is work for it. */
#pragma once

#include <stdbool.h>

/* On the program's threads, outside handlers. */

/* Starts it, in the constructor or a fork child. For a new tree, sets its port. */
void service_start(bool new_tree);
void service_after_fork(void);

/* Around a call that needs the process to have no other thread, or that changes the privileges of
 * its caller alone: our threads end, and start again as copies of the caller. service_resume() is
 * for when service_pause() returned true; with restart false, they stay ended. */
bool service_pause(void);
void service_resume(bool restart);

/* The program's last thread is ending. */
void service_end(void);

/* The rest is safe in handlers. */

/* Before exit or exec: waits, for a limited time, for answers and files that are due. */
void service_flush(bool exiting);

bool service_is_running(void);
void service_wake(void);
void service_toggle(void);
