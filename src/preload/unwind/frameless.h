/* Code that has no unwind data and no frame pointer of its own. Following the frame pointer from
 * there would skip its caller, or lead nowhere. Safe in a signal handler. Each function is for one
 * kind of processor, and recognizes no code on the other. */
#pragma once

#include "base/macro.h"

/* aarch64: whether the code of a pinned object, interrupted at pc, will return to `link`. Once it
 * has called another function, that register leads back into itself. */
bool returns_to_link(uintptr_t pc, uintptr_t link);

/* The rest is for x86-64. */

/* Whether the code of a pinned object, interrupted at pc, is at the first instruction of a
 * function. Go pads the space between its functions in a way that shows this. */
bool is_function_entry(uintptr_t pc);

/* Whether that code has not made a frame since it was called, as Go's small leaves never do. `top`
 * is the word at its sp, and is then its return address. */
bool is_frameless_leaf(uintptr_t pc, uintptr_t top);

/* If all that generated code does from this return address on is to drop N bytes of stack and
 * return, as Python's perf trampolines do: N. Otherwise -1. */
long trampoline_frame_size(uintptr_t pc);
