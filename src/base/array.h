/* Growing a malloc'd array. Our threads. */
#pragma once

#include <stddef.h>

int array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `needed` items. Returns 0, or -ENOMEM and leaves the array as it was. */
#define ARRAY_RESERVE(items, capacity, needed)                                                     \
    ((size_t)(needed) <= (capacity)                                                                \
         ? 0                                                                                       \
         : array_grow(&(items), &(capacity), needed, sizeof(__typeof__(*(items)))))
