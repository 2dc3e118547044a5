/* fork, exec, spawn and exit. */
#pragma once

/* After the allocator has registered its own fork handlers. */
void children_init(void);
