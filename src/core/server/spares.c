#include "core/server/spares.h"

#include <errno.h>
#include <stdlib.h>

#include "abi/host.h"

static _Thread_local struct {
    void *first; /* each block starts with the address of the next */
    size_t size; /* 0 while none may be taken */
} spares;

static void *pop(void) {
    void *block = spares.first;
    if (block)
        spares.first = *(void **)block;
    return block;
}

int spares_stock(size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) {
        void **block = malloc(size);
        if (!block) {
            spares_release();
            return -ENOMEM;
        }
        *block = spares.first;
        spares.first = block;
    }
    spares.size = size;
    return 0;
}

void spares_release(void) {
    spares.size = 0;
    while (spares.first)
        free(pop());
}

void *spares_take(size_t size) {
    bool is_our_thread = host && host->own_variables();
    return is_our_thread && size > 0 && size <= spares.size ? pop() : NULL;
}
