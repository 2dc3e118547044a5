/* Finding the frame pointer of a blocked thread, which the kernel does not tell. x86-64; elsewhere
 * the stack stays cut. The collector alone.
 *
 * Old return addresses lie all over a stack, so a place counts only if two of these hold: it is
 * where the function's prologue puts its return address; the call before that address leads to this
 * very function; the walk from there reaches the thread's entry point. Where two places
 * qualify, neither counts. */
#pragma once

#include "abi/walk.h"

/* For a walk over a copy that ended with WALK_NEEDS_FP. Goes on, or leaves it and says cut. */
enum walk_end frame_pointer_recover(struct walk *walk);
