/* Sampling Python's objects of up to 512 bytes, which come from the interpreter's own arenas and
 * never from malloc. We wrap its allocator, as tracemalloc does.
 *
 * An object that is chosen as a sample is put outside the arenas. Python then frees it through its
 * raw allocator, which we wrap too, and freeing all the others costs nothing more. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* At start-up, once the interpreter has been looked for. */
void pymalloc_start(void);

/* Inside malloc, with the stack of a sample. This is where we catch up with an interpreter that was
 * loaded later, or that has set its allocator anew. */
void pymalloc_catch_up(const uint64_t *frames, size_t count);

/* Why the small objects are not sampled, or NULL. Any thread. */
const char *pymalloc_obstacle(void);

void pymalloc_after_fork(void);
