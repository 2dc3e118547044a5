/* Keeps fork apart from the moments in which our threads hold a lock that a child would inherit:
 * the loader's, or a library's. Our own locks need none of this, as a child makes them anew. */
#pragma once

#include <stdbool.h>

/* Any number at once; not nested. */
void gate_enter(void);
void gate_leave(void);

/* Around fork. False if somebody was still inside after a second. */
bool gate_close(void);
void gate_open(void);

void gate_after_fork(void);
