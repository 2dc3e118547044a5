/* Growing a malloc'd array, and putting one in order. Our threads. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

int array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `needed` items. Returns 0, or -ENOMEM and leaves the array as it was. */
#define ARRAY_RESERVE(items, capacity, needed)                                                     \
    ((size_t)(needed) <= (capacity)                                                                \
         ? 0                                                                                       \
         : array_grow(&(items), &(capacity), needed, sizeof(__typeof__(*(items)))))

/* The positions 0 to count - 1, sorted unless compare is NULL. The caller frees them. NULL if there
 * is no memory. */
static inline uint32_t *
array_order(size_t count, int (*compare)(const void *, const void *, void *), void *context) {
    uint32_t *order = calloc(count + 1, sizeof *order);
    if (!order)
        return NULL;
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    if (compare)
        qsort_r(order, count, sizeof *order, compare, context);
    return order;
}
