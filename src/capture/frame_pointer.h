/* Finding the frame pointer of a blocked thread, which the kernel does not tell. x86-64; elsewhere
 * the stack stays cut. The collector alone.
 *
 * Old return addresses lie all over a stack, so a place counts only on evidence: it is where the
 * function's prologue puts its return address, or the call before it leads to this very function;
 * and the walk from there reaches the thread's entry point. */
#pragma once

#include "unwind/walk.h"

/* For a walk over a copy that ended with WALK_NEEDS_FP. Finishes it, or leaves it and says cut. */
enum walk_end frame_pointer_recover(struct walk *walk);
