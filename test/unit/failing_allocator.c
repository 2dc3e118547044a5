#include "failing_allocator.h"

#include <errno.h>

static size_t countdown; /* 0 when no failure is due */

void fail_allocation(size_t position) {
    countdown = position + 1;
}

bool allocation_failed(void) {
    bool failed = countdown == 0;
    countdown = 0;
    return failed;
}

/* The linker's --wrap sends the calls here. */
#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        if (countdown == 0 || --countdown > 0)                                                     \
            return __real_##name arguments;                                                        \
        errno = ENOMEM;                                                                            \
        return NULL;                                                                               \
    }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *pointer, size_t size), (pointer, size))
WRAP(strdup, (const char *text), (text))
WRAP(strndup, (const char *text, size_t size), (text, size))
