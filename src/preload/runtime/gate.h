/* Keeps fork apart from the moments in which our threads hold a lock that a child would inherit:
 * the loader's, or a library's. Our own locks need none of this, as a child makes them anew. */
#pragma once

#include <stdbool.h>

/* Any number of threads at once, and nested. A thread of the program waits only briefly. */
void gate_enter(void);
void gate_leave(void);

bool gate_is_occupied(void);

/* The rest is safe in handlers. */

/* Around fork; gate_open() is for the child too. gate_close() waits up to a second for those who
 * are inside, and gate_is_quiet() then tells the caller whether they all left. */
void gate_close(void);
bool gate_is_quiet(void);
void gate_open(void);

/* Around a wait for our threads. The caller may be in a fork handler, and so be the one who keeps
 * them at the gate. gate_lift() returns what gate_lower() takes. */
unsigned gate_lift(void);
void gate_lower(unsigned closures);

void gate_after_fork(void);
