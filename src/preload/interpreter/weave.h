/* Putting interpreted frames in their place among the native ones. Safe in a signal handler. */
#pragma once

#include "preload/interpreter/interpreter.h"

/* Whether any frame of the walk is in the interpreter's object. */
bool walk_enters(const struct interpreter *interpreter, const struct walk *walk);

/* Each run goes just inside the native frame that runs it. No frame of either kind is left out:
 * runs that lie beyond a cut follow the last native frame, and those of a dropped middle go inside
 * its marker. The walk has its stack pointers, and out has room for MIXED_FRAMES_MAX. Returns how
 * many frames there are. */
size_t weave(const struct interpreter *interpreter, const struct walk *walk, bool is_cut,
             struct runs runs, uint64_t *out);
