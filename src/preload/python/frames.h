/* Following a thread's chain of Python frames. Safe in a signal handler, whatever it finds. */
#pragma once

#include "preload/interpreter/interpreter.h"
#include "preload/python/layout.h"

/* Adds the runs of the thread whose PyThreadState is at the address. If the caller knows that no
 * frame is half built, those beyond the innermost are read without asking the kernel. */
void python_read_frames(const struct python *python, struct reading *reading, uintptr_t state,
                        bool are_whole);
