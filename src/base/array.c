#include "base/array.h"

#include <errno.h>

#include "base/macro.h"

int array_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size) {
    size_t grown = MAX(MAX(needed, *capacity * 2), 8);
    size_t size;
    if (__builtin_mul_overflow(grown, item_size, &size))
        return -ENOMEM;

    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = realloc(items, size);
    if (!items)
        return -ENOMEM;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = grown;
    return 0;
}
