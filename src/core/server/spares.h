/* Blocks that are allocated ahead, for malloc() to hand to civetweb where it could not bear a
 * failure. Each of our threads has its own. They are ordinary blocks, for free() to take. */
#pragma once

#include <stddef.h>

int spares_stock(size_t count, size_t size);
void spares_release(void);

/* Any thread. NULL unless it has a spare that is large enough. */
void *spares_take(size_t size);
