/* fork and exit. */
#pragma once

/* Once the allocator has registered its fork handlers, and before anybody else has. */
void children_init(void);
