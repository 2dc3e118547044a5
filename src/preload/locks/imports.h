/* Leading the calls that loaded objects make to one function to another, for a while.
 *
 * An object calls a library's function through a slot in its global offset table. Changing the
 * slots, unlike exporting a function, costs nothing once they are changed back. Our threads. */
#pragma once

#include "base/macro.h"

struct detour {
    uintptr_t from, to;
};

/* Changes every slot that holds a `from`. The loader may fill a slot only at its first call, and
 * may load more objects, so this is worth repeating. Returns the first refusal, if any. */
int imports_change(const struct detour *detours, size_t count);
