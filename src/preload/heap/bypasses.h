/* An allocator's functions that pass malloc and free by: C++'s new and delete, and its own names
 * for freeing, such as sdallocx(). We do not export these, since that would change which of them
 * every other program binds to. They are led through front.h only where the allocator has them. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* `may_nest` is as for front_start(). Inside the first allocation. */
void bypasses_start(const struct link_map *provider, bool may_nest);
