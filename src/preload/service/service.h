/* The service thread: the one thread that an idle profiler has. It holds the port or the link to
 * the port's owner, and loads and starts the core when there is work for it. */
#pragma once

#include <stdbool.h>

/* On the program's threads, also in their handlers. None waits for our threads without a limit. */

/* Starts it, in the constructor. For a new tree, sets its port. */
void service_start(bool new_tree);

void service_after_fork(void);
/* Starting a thread allocates. If the caller may not, the start is put off. */
void service_start_in_child(bool may_allocate);

/* Makes up for a start that was put off, or for having given way, if this is a better moment. */
void service_catch_up(void);

/* For shortage.c. Keeps new threads from starting for a while, and if asked to, tells those of this
 * process to end. Returns whether it has any. */
bool service_note_shortage(bool give_way);

/* Before a call after which the core's file and PROFHTTP_DUMP_DIR may be out of reach. */
void service_load_core_ahead(void);

/* Around a call that needs the process to have no other thread, or that changes the privileges of
 * its caller alone: our threads end, and start again as copies of the caller. service_resume() is
 * for when service_pause() returned true; with restart false, they stay ended. Pauses of several
 * threads may overlap, and the last one to resume starts ours. A pause is an errand. */
bool service_pause(void);
void service_resume(bool restart);

/* As service_pause(), for a call that puts no file out of reach. */
bool service_pause_briefly(void);

/* The program's last thread is ending. */
void service_end(void);

/* Before exit or exec: waits, for a limited time, for answers and files that are due. */
void service_flush(bool exiting);

bool service_is_running(void);
void service_wake(void);
void service_toggle(void);
